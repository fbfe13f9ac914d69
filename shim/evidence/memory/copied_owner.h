/* An object that frees its memory in its destructor has been copied, and the copy has freed it. */
#pragma once

#include "evidence/places/place.h"

/* Adds the cause and the fix, if the memory was `freed` by a destructor whose class a kernel takes
 * by value, or that is freeing it again at `again`, which may be NULL. */
bool explain_copied_owner(struct finding *finding, struct origin freed, const struct place *again);
