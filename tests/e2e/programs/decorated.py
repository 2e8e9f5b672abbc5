"""Prints what a program can tell of things that memspy.op has been given. Each allocates 1 MiB."""

import abc
import dataclasses
import functools
import inspect
import pickle
import sys
import warnings
import weakref

import memspy

MIB = 1 << 20


@memspy.op("cached")
@functools.lru_cache
def cached(count):
    """Its help."""
    return len(bytes(count))


@memspy.op("function")
def function(first, /, second=2, *rest, third: int = 3, **others):
    warnings.warn("old", stacklevel=2)
    return first, second, rest, third, others, len(bytes(MIB))


@memspy.op("class")
@dataclasses.dataclass
class Table:
    rows: int

    def __post_init__(self):
        bytes(MIB)


class Model(abc.ABC):
    @memspy.op("static")
    @staticmethod
    def prepare(count):
        return len(bytes(count))

    @memspy.op("classmethod")
    @classmethod
    def load(cls):
        return cls.__name__, len(bytes(MIB))

    @memspy.op("property")
    @property
    def size(self):
        return len(bytes(MIB))

    @memspy.op("cached method")
    @functools.lru_cache  # noqa: B019
    def part(self, count):
        return len(bytes(count))

    @memspy.op("abstract")
    @abc.abstractmethod
    def run(self): ...


class Real(Model):
    count = memspy.op("built-in")(len)

    def run(self):
        return len(bytes(MIB))


@memspy.op("frees")
def frees(argument):
    reference = weakref.ref(argument)
    del argument
    return reference() is None


print(cached(MIB), cached(MIB), cached.cache_info(), cached.__doc__, cached.__module__)
cached.cache_clear()
with warnings.catch_warnings(record=True) as caught:
    print(function(1, 5, 6, first=7), caught[0].filename, caught[0].lineno)
print(inspect.getfullargspec(function), function.__globals__ is globals())
try:
    function()
except TypeError as error:
    print(error)
print(pickle.loads(pickle.dumps(Table(1))), type(Table), Model.__abstractmethods__)
print([pickle.loads(pickle.dumps(each)) is each for each in (cached, function)])
real = Real()
print(real.prepare(MIB), real.load(), real.size, real.part(MIB), real.count("ab"))
print(pickle.loads(pickle.dumps(Real.count))("abc"), Real.count)
print(memspy.op("method")(real.run)(), frees(Real()) or sys.version_info < (3, 11))
partial = memspy.op("partial")(functools.partial(sorted, reverse=True))
print(type(partial), partial.keywords, len(partial(bytes(MIB // 8))))
