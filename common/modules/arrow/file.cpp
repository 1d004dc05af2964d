#include "file.h"

#include <arrow/array/data.h>
#include <arrow/c/bridge.h>

namespace
{

/* Validation reads each string view's text, though all of them may share one. */
int64_t
measure_string_views (const arrow::ArrayData &array)
{
  int64_t size = array.dictionary ? measure_string_views (*array.dictionary) : 0;
  for (const auto &child : array.child_data)
    size += measure_string_views (*child);
  if (array.type->storage_id () == arrow::Type::STRING_VIEW)
    for (int64_t row = 0; row < array.length; row++)
      size += array.IsValid (row)
                  ? std::max (array.GetValues<arrow::BinaryViewType::c_type> (1)[row].size (), 0)
                  : 0;
  return size;
}

}

Status
Taker::give (const arrow::RecordBatch &batch, Budget &budget,
             const std::function<void (ArrowSchema *)> &correct) const
{
  ARROW_RETURN_NOT_OK (batch.Validate ());
  for (const auto &column : batch.column_data ())
    ARROW_RETURN_NOT_OK (budget.check (measure_string_views (*column)));
  ARROW_RETURN_NOT_OK (batch.ValidateFull ());
  ArrowSchema schema;
  ArrowArray array;
  ARROW_RETURN_NOT_OK (arrow::ExportRecordBatch (batch, &array, &schema));
  if (correct)
    correct (&schema);
  bool wants_more = take (reinterpret_cast<OdmArrowSchema *> (&schema),
                          reinterpret_cast<OdmArrowArray *> (&array), data);
  array.release (&array);
  schema.release (&schema);
  return wants_more ? Status::OK () : Status::Cancelled ("");
}
