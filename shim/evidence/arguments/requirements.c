#include "evidence/arguments/requirements.h"

#include <inttypes.h>

#include "evidence/inquiry/call.h"
#include "evidence/memory/pointer.h"

static bool is_met(const struct requirement *rule) {
    switch (rule->relation) {
    case MULTIPLE_OF:
        return !rule->bound || rule->value % rule->bound == 0;
    case AT_LEAST:
        return rule->value >= rule->bound;
    case AT_MOST:
        return rule->value <= rule->bound;
    case EQUAL_TO:
        return rule->value == rule->bound;
    case POWER_OF_TWO:
        return !(rule->value & (rule->value - 1));
    default:
        return false;
    }
}

/* One complaint about an argument is enough: its other rules would only restate it. */
void require(struct broken_rules *broken, const struct requirement *requirement) {
    if (is_met(requirement) || broken->count == (int)COUNT_OF(broken->rules))
        return;
    for (int i = 0; i < broken->count; i++)
        if (equals(broken->rules[i].name, requirement->name) &&
            broken->rules[i].element == requirement->element)
            return;
    broken->rules[broken->count++] = *requirement;
}

int broken_rule_number(const struct broken_rules *broken) {
    if (!broken->count)
        return 0;
    const struct requirement *rule = broken->rules;
    uint64_t hash = hash_word(hash_string(rule->relation, rule->name), (word)rule->element);
    return (int)(hash_string(hash_string(hash, rule->problem), rule->bound_name) % UINT16_MAX) + 1;
}

static quantity nearest_value(const struct requirement *rule) {
    quantity power = 1;
    if (rule->relation == MULTIPLE_OF)
        return rule->value - rule->value % rule->bound + rule->bound;
    while (rule->relation == POWER_OF_TWO && power < rule->value)
        power *= 2;
    return rule->relation == POWER_OF_TWO ? power : rule->bound;
}

static const char *number_text(struct arena *arena, quantity number, bool is_address) {
    return number < 0   ? format(arena, "%" PRId64, (int64_t)number)
           : is_address ? format(arena, "0x%" PRIx64, (uint64_t)number)
                        : format(arena, "%" PRIu64, (uint64_t)MIN(number, UINT64_MAX));
}

static struct value *number_value(struct arena *arena, quantity number, bool is_address) {
    return is_address   ? value_text(arena, number_text(arena, number, true))
           : number < 0 ? value_int(arena, (int64_t)number)
                        : value_unsigned(arena, (uint64_t)MIN(number, UINT64_MAX));
}

static const char *full_name(struct arena *arena, const struct requirement *rule) {
    return rule->element ? format(arena, "%s[%d]", rule->name, rule->element - 1) : rule->name;
}

static const char *bound_text(struct arena *arena, const struct requirement *rule) {
    if (rule->relation == POWER_OF_TWO)
        return "a power of two";
    const char *number =
        number_text(arena, rule->bound, rule->is_address && rule->relation != MULTIPLE_OF);
    return rule->bound_name ? format(arena, "%s (%s)", rule->bound_name, number) : number;
}

const char *requirement_headline(struct arena *arena, const struct requirement *rule) {
    static const char failures[][20] = {[MULTIPLE_OF] = "not a multiple of",
                                        [AT_LEAST] = "less than",
                                        [AT_MOST] = "more than",
                                        [EQUAL_TO] = "not",
                                        [POWER_OF_TWO] = "not"};
    if (rule->relation == FORBIDDEN)
        return format(arena, "%s %s", full_name(arena, rule), rule->problem);
    return format(arena, "%s is %s, %s %s", full_name(arena, rule),
                  number_text(arena, rule->value, rule->is_address), failures[rule->relation],
                  bound_text(arena, rule));
}

static const char *rule_text(struct arena *arena, const struct requirement *rule) {
    static const char demands[][16] = {[MULTIPLE_OF] = "a multiple of ",
                                       [AT_LEAST] = "at least ",
                                       [AT_MOST] = "at most ",
                                       [POWER_OF_TWO] = ""};
    if (rule->relation == FORBIDDEN)
        return requirement_headline(arena, rule);
    return format(arena, "%s must be %s%s%s%s", full_name(arena, rule), demands[rule->relation],
                  bound_text(arena, rule), rule->when ? " " : "", rule->when ? rule->when : "");
}

/* An address cannot just be set to another. */
static bool has_nearest(const struct requirement *rule) {
    return rule->relation != FORBIDDEN && !(rule->is_address && rule->relation == MULTIPLE_OF);
}

static const char *change_text(struct arena *arena, const struct requirement *rule) {
    if (!has_nearest(rule))
        return format(arena, "align %s to %s bytes", full_name(arena, rule),
                      number_text(arena, rule->bound, false));
    /* A name of several words is not an argument, but a figure that follows from some. */
    return format(arena, strchr(rule->name, ' ') ? "make %s %s%s" : "set %s to %s%s",
                  full_name(arena, rule), number_text(arena, nearest_value(rule), rule->is_address),
                  rule->relation == AT_LEAST  ? " or more"
                  : rule->relation == AT_MOST ? " or less"
                                              : "");
}

/* A framework's user cannot set its arguments, and can only follow the advice. */
static void add_to_fix(struct text *fix, const struct requirement *rule, bool is_frameworks) {
    bool has_new_advice = rule->advice && !contains(fix->data, rule->advice);
    if (!rule->advice || (has_nearest(rule) && !is_frameworks)) {
        text_join(fix, "; and ", change_text(fix->arena, rule));
        if (has_new_advice)
            text_add(fix, ": %s", rule->advice);
    } else if (has_new_advice) {
        text_join(fix, "; and ", rule->advice);
    }
}

static struct value *requirement_value(struct arena *arena, const struct requirement *rule) {
    struct value *value = value_object(arena);
    value_set_text(value, "name", full_name(arena, rule));
    if (rule->relation != FORBIDDEN)
        value_set(value, "value", number_value(arena, rule->value, rule->is_address));
    value_set_text(value, "rule", rule_text(arena, rule));
    if (has_nearest(rule))
        value_set(value, "nearest", number_value(arena, nearest_value(rule), rule->is_address));
    return value;
}

static const char *block_label(const struct block *block) {
    return block->kind == BLOCK_RESERVED     ? "reserved"
           : block->kind == BLOCK_MAPPED     ? "mapped"
           : block->kind == BLOCK_REGISTERED ? "earlier"
                                             : "block";
}

void describe_broken_rules(struct finding *finding, struct inquiry *inquiry,
                           const struct broken_rules *broken) {
    struct arena *arena = finding->arena;
    const struct requirement *first = broken->rules;
    const struct frame *caller = stack_top(inquiry_stack(inquiry));
    struct text fix = text_new(arena);
    finding_headline(finding, "%s", requirement_headline(arena, first));
    cause_at_call(finding, inquiry);
    finding_set(finding, "argument", requirement_value(arena, first));
    if (first->when)
        finding_note(finding, "rule", "%s", rule_text(arena, first));
    if (first->block.kind)
        finding_add(finding, "origin", place_value(arena, place_of(arena, first->block.created)),
                    block_label(&first->block), "%s", block_text(finding, &first->block));
    struct value *others = broken->count > 1 ? finding_list(finding, "other_arguments") : NULL;
    for (const struct requirement *rule = first; rule < first + broken->count; rule++) {
        if (rule != first)
            finding_add_item(finding, others, requirement_value(arena, rule), "also", "%s",
                             requirement_headline(arena, rule));
        add_to_fix(&fix, rule, caller && is_framework_library(caller->object));
    }
    add_arguments_of(finding, inquiry, inquiry->call);
    finding_fix(finding, "%s", fix.data);
}
