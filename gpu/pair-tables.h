/* The pair tables of an index in a GPU's memory. A GPU builds them so fast that all popular start
 * keys get theirs at once, the most popular first, as far as the budget goes. */
#pragma once

#include <vector>

#include "index/tables/pair-table.h"
#include "runtime.h"
#include "support/budget.h"

namespace odm
{

/* What kernels get. */
struct PairTablesView {
  OdmSortedTrips sorted;
  const OdmPairTable *tables; /* by start key, with no end keys if it has none; NULL if none has */
};

/* Device memory that a budget has paid for. */
class BudgetedBuffer : public Buffer
{
public:
  BudgetedBuffer () = default;
  BudgetedBuffer (BudgetedBuffer &&) = default;
  ~BudgetedBuffer ()
  {
    if (budget_)
      odm_budget_give_back (budget_, size ());
  }

  /* Once. Fails with ODM_JOB_ERROR_NO_SPACE if the budget has too little. */
  bool take (OdmBudget *budget, gsize size, GError **error);

private:
  OdmBudget *budget_ = nullptr;
};

struct PairTables {
  PairTablesView view = {};
  std::vector<BudgetedBuffer> buffers;

  /* Returns when they are ready. After a failure there are fewer, and the budget has the cause. */
  void build (const OdmIndex &index, OdmOrder order, OdmBudget *budget, cudaStream_t stream);
};

}
