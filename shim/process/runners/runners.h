/* Test runners that say which test is current only in their own output. Both are called as the
 * process starts, inside the guard. */
#pragma once

void googletest_watch(char *const *arguments);
void ctest_watch(void);
