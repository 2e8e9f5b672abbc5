#include "cli/dry_run/confine/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/rules.h"
#include "cli/dry_run/confine/store.h"
#include "cli/dry_run/confine/view.h"

/* The C library asks these for the names of users and hosts. */
#define USER_SERVICES "?(/var)/run/@(nscd/socket|systemd/userdb/*)|/var/lib/sss/pipes/nss"
#define HOST_SERVICES "/run/systemd/resolve/io.systemd.Resolve"

enum { DNS_PORT = 53, TCP_LISTENS = 10 };

struct address {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    char bytes[sizeof(struct sockaddr_storage) + 1]; /* so a path always has an end */
  };
  socklen_t length;
  bool is_changed;
};

static bool is_allowed;
/* The job's sockets as /proc names them, and the abstract names that it has bound. */
static struct path_set own;

void network_allow(void) { is_allowed = true; }

static void note_socket(struct call *call, const struct rule *rule) {
  (void)rule;
  char name[PATH_MAX];
  if (path_read_link(call_link(call, (int)call->asked.args[0]).text, name))
    path_set_add(&own, name);
}

static struct in6_addr as_v6(const struct sockaddr *address) {
  if (address->sa_family == AF_INET6) return ((const struct sockaddr_in6 *)address)->sin6_addr;
  struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
  mapped.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
  return mapped;
}

/* The unspecified address leads there too. */
static bool is_loopback(const struct in6_addr *host) {
  if (IN6_IS_ADDR_LOOPBACK(host) || IN6_IS_ADDR_UNSPECIFIED(host)) return true;
  return IN6_IS_ADDR_V4MAPPED(host) && (host->s6_addr[12] == IN_LOOPBACKNET || !host->s6_addr32[3]);
}

/* Launchers connect to the machine's name, which often is not a loopback address. There the job
 * reaches only its own servers. */
static bool is_this_machine(const struct in6_addr *host) {
  struct ifaddrs *all;
  if (getifaddrs(&all) != 0) return false;
  bool found = false;
  for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
    const struct sockaddr *one = at->ifa_addr;
    if (!one || (one->sa_family != AF_INET && one->sa_family != AF_INET6)) continue;
    struct in6_addr candidate = as_v6(one);
    found |= IN6_ARE_ADDR_EQUAL(host, &candidate);
  }
  freeifaddrs(all);
  return found;
}

struct listeners {
  bool has_own, has_other;
};

static void find_listeners(const struct call *call, const char *table, unsigned long port,
                           struct listeners *found) {
  char text[PATH_MAX], local[8], state[8], inode[24];
  path_print(text, "/proc/%d/net/%s", call->tid, table);
  FILE *file = fopen(text, "r");
  if (!file) return;
  while (fgets(text, sizeof text, file)) {
    if (sscanf(text, "%*s %*[0-9A-F]:%7s %*s %7s %*s %*s %*s %*s %*s %23s", local, state, inode) !=
            3 ||
        strtoul(local, NULL, 16) != port)
      continue;
    if (*table == 't' && strtoul(state, NULL, 16) != TCP_LISTENS) continue;
    path_print(text, "socket:[%s]", inode);
    *(path_set_has(&own, text) ? &found->has_own : &found->has_other) = true;
  }
  (void)fclose(file);
}

static int check_host(struct call *call, const struct address *address) {
  if (is_allowed) return 0;
  struct in6_addr host = as_v6(&address->any);
  unsigned port = ntohs(address->v4.sin_port);
  /* A name server on loopback would pass the question on. */
  if (is_loopback(&host) && port != DNS_PORT) return 0;
  bool is_here = is_this_machine(&host);
  if (is_here) {
    char protocol[32] = "";
    getxattr(call_link(call, (int)call->asked.args[0]).text, "system.sockprotoname", protocol,
             sizeof protocol - 1);
    bool is_udp = strncmp(protocol, "UDP", 3) == 0;
    struct listeners found = {0};
    note_socket(call, NULL); /* a datagram may get an answer */
    find_listeners(call, is_udp ? "udp" : "tcp", port, &found);
    find_listeners(call, is_udp ? "udp6" : "tcp6", port, &found);
    /* The C library connects to port 0 to learn a route, and sends nothing. */
    if (!found.has_other) return found.has_own || !port ? 0 : ECONNREFUSED;
  }
  char text[INET6_ADDRSTRLEN];
  bool is_v4 = IN6_IS_ADDR_V4MAPPED(&host);
  inet_ntop(is_v4 ? AF_INET : AF_INET6, host.s6_addr + (is_v4 ? 12 : 0), text, sizeof text);
  if (port == DNS_PORT) {
    account_refuse("asking a name server, as torchrun does without need; downloads take --network");
  } else {
    account_refuse("reaching %s, port %u%s; --network allows it", text, port,
                   is_here ? ", where another program listens" : "");
  }
  return is_here ? ECONNREFUSED : ENETUNREACH;
}

/* An address holds only a short path, so a long one goes through a link to its folder. */
static int set_path(struct address *address, char path[PATH_MAX]) {
  static unsigned link_count;
  char link[PATH_MAX], shorter[PATH_MAX];
  if (strlen(path) >= sizeof address->local.sun_path) {
    path_print(link, "%s/%x", store_folder(), link_count++);
    path_join(shorter, link, basename(path));
    path_up(path);
    if (symlink(path, link) != 0) return errno;
    path = shorter;
  }
  if (strlen(path) >= sizeof address->local.sun_path) return ENAMETOOLONG;
  memcpy(address->local.sun_path, path, strlen(path) + 1);
  address->length = offsetof(struct sockaddr_un, sun_path) + strlen(path) + 1;
  address->is_changed = true;
  return 0;
}

/* An abstract name as tools print it, with @ for each zero. */
static void name_abstract(const struct address *address, char name[PATH_MAX]) {
  size_t length = address->length - offsetof(struct sockaddr_un, sun_path);
  memcpy(name, address->bytes + offsetof(struct sockaddr_un, sun_path), length);
  for (size_t i = 0; i < length; i++)
    if (!name[i]) name[i] = '@';
  name[length] = '\0';
}

static int check_local(struct call *call, struct address *address) {
  struct place place;
  if (!*address->local.sun_path) {
    name_abstract(address, place.path);
    if (path_set_has(&own, place.path)) return 0;
  } else {
    int error = view_find(call, AT_FDCWD, address->local.sun_path, true, &place);
    if (error || place.kind == PLACE_ABSENT) return error ? error : ENOENT;
    const char *services =
        is_allowed ? "@(" USER_SERVICES "|" HOST_SERVICES ")" : "@(" USER_SERVICES ")";
    if (place.kind == PLACE_COPY || place.kind == PLACE_KEPT ||
        fnmatch(services, place.actual, FNM_EXTMATCH) == 0)
      return set_path(address, place.actual);
  }
  account_refuse("reaching %s, which is another program's socket", place.path);
  return ECONNREFUSED;
}

static int read_address(const struct call *call, uint64_t at, socklen_t length,
                        struct address *address) {
  memset(address, 0, sizeof *address);
  address->length = length;
  if (length < sizeof(sa_family_t) || length >= sizeof address->bytes) return EINVAL;
  return call_read(call, at, address->bytes, length) ? 0 : EFAULT;
}

static int check_peer(struct call *call, uint64_t at, socklen_t length, struct address *address) {
  int error = read_address(call, at, length, address);
  if (error) return error;
  switch (address->any.sa_family) {
    case AF_UNIX:
      return check_local(call, address);
    case AF_NETLINK:
      return 0;
    case AF_UNSPEC: /* this undoes a connection, but sends as AF_INET does */
      return call->asked.number == SYS_connect ? 0 : check_host(call, address);
    case AF_INET:
    case AF_INET6:
      return check_host(call, address);
    default:
      return EAFNOSUPPORT;
  }
}

/* The address is at the rule's `path`, and its length follows. */
static void pass_address(struct call *call, const struct rule *rule, const struct address *address,
                         int error) {
  if (error) return call_answer(call, error);
  if (!address->is_changed) return;
  call->made.args[rule->path - 1] = call_lend(call, address->bytes, address->length);
  call->made.args[rule->path] = address->length;
}

static void reach(struct call *call, const struct rule *rule) {
  struct address address;
  uint64_t at = rule_argument(call, rule->path);
  if (!at) return;
  pass_address(call, rule, &address,
               check_peer(call, at, rule_argument(call, rule->path + 1), &address));
}

static void send_messages(struct call *call, const struct rule *rule) {
  unsigned count = rule->number == SYS_sendmmsg ? call->asked.args[2] : 1;
  for (unsigned i = 0; i < LESSER(count, IOV_MAX); i++) {
    struct msghdr message;
    struct address address;
    if (!call_read(call, call->asked.args[1] + i * sizeof(struct mmsghdr), &message,
                   sizeof message))
      return call_answer(call, EFAULT);
    if (!message.msg_name || !message.msg_namelen) continue;
    int error = check_peer(call, (uintptr_t)message.msg_name, message.msg_namelen, &address);
    if (!error && address.is_changed && rule->number == SYS_sendmmsg) error = ENOSYS;
    if (error) return call_answer(call, error);
    if (!address.is_changed) continue;
    message.msg_name = (void *)call_lend(call, address.bytes, address.length);
    message.msg_namelen = address.length;
    call->made.args[1] = call_lend(call, &message, sizeof message);
  }
}

static void bind_socket(struct call *call, const struct rule *rule) {
  struct address address;
  struct place place;
  int error = read_address(call, call->asked.args[1], call->asked.args[2], &address);
  if (error) return call_answer(call, error);
  if (address.any.sa_family != AF_UNIX) return note_socket(call, rule);
  if (!*address.local.sun_path) {
    name_abstract(&address, place.path);
    return path_set_add(&own, place.path);
  }
  error = view_find(call, AT_FDCWD, address.local.sun_path, false, &place);
  if (!error) error = view_make(&place, false, true);
  if (!error) error = set_path(&address, place.actual);
  pass_address(call, rule, &address, error == EEXIST ? EADDRINUSE : error);
}

/* Other kinds of socket can send without naming a peer in a call that stops here. */
static void make_socket(struct call *call, const struct rule *rule) {
  (void)rule;
  int family = (int)call->asked.args[0], protocol = (int)call->asked.args[2];
  int type = (int)call->asked.args[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  bool is_plain = (family == AF_INET || family == AF_INET6) &&
                  (type == SOCK_STREAM || type == SOCK_DGRAM) &&
                  (!protocol || protocol == IPPROTO_TCP || protocol == IPPROTO_UDP);
  if (!is_plain && family != AF_UNIX && family != AF_NETLINK) call_answer(call, EAFNOSUPPORT);
}

const struct rule network_rules[] = {
    {SYS_socket, make_socket},
    {SYS_bind, bind_socket, .path = ARG(1)},
    {SYS_listen, note_socket},
    {SYS_connect, reach, .path = ARG(1)},
    {SYS_sendto, reach, .path = ARG(4), .only_if = ARG(5), .bits = UINT32_MAX},
    {SYS_sendmsg, send_messages},
    {SYS_sendmmsg, send_messages},
    {0},
};
