#include "checks/libraries/nccl_peers.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

TEST(invalid_usage_is_laid_on_another_rank_only_if_its_message_was_too_long) {
    assert_rule(CONNECTION_LOST, .code = NCCL_REMOTE_ERROR);
    assert_rule(MESSAGE_TOO_LONG, .code = NCCL_INVALID_USAGE, .got_longer_message = true);
    assert_rule(NO_RULE, .code = NCCL_INVALID_USAGE);
}
