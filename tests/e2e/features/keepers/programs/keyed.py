"""keyed.py CASE: leaks below a key that comes from $DATA, or from the source."""

import gc
import json
import logging
import os
import sys
import time
import types

import memspy

DATA = os.environ["DATA"]


class Holder:
    pass


def leak_into(blocks):
    for _ in range(40):
        blocks().append(bytes(1 << 18))
        memspy.step()
        time.sleep(0.001)


def under(key):
    table = {key: []}
    leak_into(lambda: table[key])


def text():
    under(DATA)


def interned():
    under(sys.intern(DATA))


def in_a_tuple():
    under((DATA, 1))


def as_bytes():
    under(DATA.encode())


def number():
    under(int(DATA[-9:]))


def word_of_a_library():
    under("".join(reversed("emanlevel")))


def attribute():
    holder = Holder()
    setattr(holder, DATA, [])
    leak_into(lambda: getattr(holder, DATA))


def namespace():
    space = types.SimpleNamespace(**{DATA: []})
    leak_into(lambda: vars(space)[DATA])


def global_name():
    globals()[DATA] = []
    leak_into(lambda: globals()[DATA])


def parsed():
    reply = json.loads(f'{{"by user": {{"{DATA}": {{"history": []}}}}}}')
    leak_into(lambda: reply["by user"][DATA]["history"])


def library_attribute():
    log = logging.Logger(DATA)
    leak_into(lambda: getattr(log, "".join(reversed("sretlif"))))


def cycles():
    gc.disable()
    for _ in range(60):
        holder = Holder()
        holder.data, holder.table = bytes(2 << 20), {DATA: holder}
        time.sleep(0.002)


globals()[sys.argv[1]]()
