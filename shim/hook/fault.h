/* A kernel's fault spoils its device for the whole process, so all later failures are repeats. */
#pragma once

#include "diagnose/gather.h"

/* Inside the guard. Returns the ledger's entry. */
uint16_t investigate_fault(struct failure *failure);

/* The device has a new context, which no earlier fault concerns. */
void forget_fault(int device);
