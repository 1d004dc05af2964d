#include "support/budget.h"

void
odm_budget_open (OdmBudget *budget, gsize free_bytes)
{
  gsize limit = budget->mebibytes < 0 ? free_bytes / 2 : (gsize) budget->mebibytes << 20;
  if (g_once_init_enter (&budget->limit))
    g_once_init_leave (&budget->limit, MAX (limit, 1));
}

gsize
odm_budget_count_left (const OdmBudget *budget)
{
  return budget->limit - odm_budget_count_used (budget);
}

gboolean
odm_budget_take (OdmBudget *budget, gsize size)
{
  gsize used = odm_budget_count_used (budget);
  while (size <= budget->limit - used)
    if (__atomic_compare_exchange_n (&budget->used, &used, used + size, TRUE, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
      return TRUE;
  return FALSE;
}

void
odm_budget_give_back (OdmBudget *budget, gsize size)
{
  __atomic_fetch_sub (&budget->used, size, __ATOMIC_RELAXED);
}

void
odm_budget_note_failure (OdmBudget *budget, const char *cause)
{
  __atomic_store_n (&budget->failure, g_intern_string (cause), __ATOMIC_RELEASE);
}
