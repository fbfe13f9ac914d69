/* Gathers, diagnoses and reports one failure, unless it repeats one that is known. */
#pragma once

#include "diagnose/gather.h"

/* Inside the guard. Needs only the calls, the moment and the code. Returns the ledger's entry. */
uint16_t investigate(struct failure *failure);
/* The same, however much it looks like an earlier one. */
uint16_t investigate_afresh(struct failure *failure);

/* A held finding has turned out to matter. */
void release_held(uint16_t entry);
