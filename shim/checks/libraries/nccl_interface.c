/* NCCL finds no network interface to start on, because a variable selects none. */
#include <ifaddrs.h>
#include <net/if.h>

#include "checks/check.h"
#include "evidence/arguments/library_call.h"

struct facts {
    bool found_none;
    const char *names, *family; /* NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY, or NULL */
};

enum {
    NAMES_SELECT_NONE = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->found_none = contains(inquiry->event->message, "no socket interface found");
    facts->names = getenv("NCCL_SOCKET_IFNAME");
    facts->family = getenv("NCCL_SOCKET_FAMILY");
}

static int judge(const struct facts *facts) {
    return facts->found_none && facts->names && *facts->names ? NAMES_SELECT_NONE : NO_RULE;
}

static bool is_usable(const struct ifaddrs *each) {
    return each->ifa_addr && each->ifa_flags & IFF_UP &&
           (each->ifa_addr->sa_family == AF_INET || each->ifa_addr->sa_family == AF_INET6);
}

/* An interface is listed once for each of its addresses. */
static bool is_first_usable(const struct ifaddrs *all, const struct ifaddrs *one) {
    while (all != one && !(is_usable(all) && equals(all->ifa_name, one->ifa_name)))
        all = all->ifa_next;
    return all == one && is_usable(one);
}

static void add_interfaces(struct finding *finding) {
    struct ifaddrs *all;
    struct text names = text_new(finding->arena);
    if (getifaddrs(&all))
        return;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (is_first_usable(all, each))
            text_join(&names, ", ", each->ifa_name);
    freeifaddrs(all);
    finding_note(finding, "available", "%s", *names.data ? names.data : "none with an address");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    finding_headline(finding, "NCCL_SOCKET_IFNAME=%s selects no usable interface on this machine",
                     facts->names);
    finding_cause(finding, "NCCL_SOCKET_IFNAME");
    add_interfaces(finding);
    if (facts->family)
        finding_note(finding, "also", "NCCL_SOCKET_FAMILY=%s limits the choice", facts->family);
    add_library_call(finding, inquiry);
    finding_fix(finding,
                "list each machine's interface in NCCL_SOCKET_IFNAME, with commas between");
    finding_fix(finding, "unset it to let NCCL choose");
}

CHECK(nccl_interface, .diagnosis = DIAGNOSIS_LIBRARY_ERROR, .library = LIBRARY_NCCL);
