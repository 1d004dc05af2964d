/* An amount of memory that any number of threads draw on. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  int mebibytes;       /* -1 for half of what is free when it is first opened */
  gsize limit, used;   /* atomic, and zero at first */
  const char *failure; /* atomic, and interned */
} OdmBudget;

/* Before the first of the others. Only the first call counts. */
void odm_budget_open (OdmBudget *budget, gsize free_bytes);

gsize odm_budget_count_left (const OdmBudget *budget);

/* Returns FALSE, and takes nothing, if less is left. */
gboolean odm_budget_take (OdmBudget *budget, gsize size);
void odm_budget_give_back (OdmBudget *budget, gsize size);

/* Something could not be made although the budget had room for it. */
void odm_budget_note_failure (OdmBudget *budget, const char *cause);

/* The last such cause, or NULL. */
static inline const char *
odm_budget_get_failure (const OdmBudget *budget)
{
  return __atomic_load_n (&budget->failure, __ATOMIC_ACQUIRE);
}

static inline gsize
odm_budget_count_used (const OdmBudget *budget)
{
  return __atomic_load_n (&budget->used, __ATOMIC_RELAXED);
}

G_END_DECLS
