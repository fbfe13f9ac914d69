/* Tells the JSON log the outcome of a cause. All of this needs the causes' lock, and allocates
 * nothing.
 *
 * The process may be killed at any moment, so a change is logged at once. But a healthy program may
 * fail and recover for weeks. So a cause may be reopened only so often, and after that its failure
 * is logged only once it has stayed open for a while, or at exit. */
#pragma once

#include "engine/causes/table.h"

/* Brings the log up to date with the cause's report and fate. */
void cause_log_update(struct cause *cause);

/* The same, however often it has been reopened. */
void cause_log_catch_up(struct cause *cause);
bool cause_log_is_behind(const struct cause *cause);

/* Logs that its last failure went unchecked, if an earlier one was logged as checked. A launch is
 * unchecked until its error is fetched, so this waits for the end of the test or the process. */
void cause_log_unchecked(struct cause *cause);

/* Logs the report of a held cause again, as one that is printed. */
void cause_log_printed(const struct cause *cause);

/* As the process ends, or the cause is evicted. */
void cause_log_count(const struct cause *cause);

/* May something that has been done `uses` times for this cause be done once more? With
 * `is_generous`, the limit is one that only a tight loop reaches. */
bool cause_can_afford(const struct cause *cause, unsigned uses, bool is_generous);
