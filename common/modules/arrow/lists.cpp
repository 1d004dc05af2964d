#include "lists.h"

#include <arrow/util/bit_util.h>
#include <cstring>
#include <parquet/schema.h>

namespace
{

constexpr int64_t LEVELS_AT_ONCE = 4096;

/* The first level from `at` on that begins a row, or `end`. The others are 1. */
int64_t
find_row (const int16_t *repetitions, int64_t at, int64_t end)
{
  for (uint64_t words[2]; at + 8 <= end; at += 8) {
    memcpy (words, repetitions + at, sizeof words);
    if ((words[0] & words[1]) != 0x0001000100010001)
      break;
  }
  while (at < end && repetitions[at] != 0)
    at++;
  return at;
}

template <typename Vector>
void
drop_first (Vector &items, int64_t n_dropped, int64_t n_all)
{
  std::copy (items.begin () + n_dropped, items.begin () + n_all, items.begin ());
}

}

bool
ListReader::can_read (const arrow::DataType &type, const parquet::ColumnDescriptor &leaf)
{
  if ((type.id () != arrow::Type::LIST && type.id () != arrow::Type::LARGE_LIST)
      || leaf.max_repetition_level () != 1)
    return false;
  arrow::Type::type item = type.field (0)->type ()->id ();
  return (item == arrow::Type::INT32 && leaf.physical_type () == parquet::Type::INT32)
         || (item == arrow::Type::INT64 && leaf.physical_type () == parquet::Type::INT64)
         || (item == arrow::Type::DOUBLE && leaf.physical_type () == parquet::Type::DOUBLE);
}

ListReader::ListReader (std::shared_ptr<arrow::DataType> type,
                        std::shared_ptr<parquet::ColumnReader> pages, arrow::MemoryPool *pool)
    : type_ (std::move (type)), pages_ (std::move (pages)), pool_ (pool),
      width_ (type_->field (0)->type ()->byte_width ()),
      definitions_ (arrow::stl::allocator<int16_t> (pool)),
      repetitions_ (definitions_.get_allocator ()), values_ (definitions_.get_allocator ())
{
}

template <typename Physical>
int64_t
ListReader::read_levels_as (int64_t *n_values)
{
  return static_cast<parquet::TypedColumnReader<Physical> &> (*pages_).ReadBatch (
      LEVELS_AT_ONCE, definitions_.data () + n_levels_, repetitions_.data () + n_levels_,
      reinterpret_cast<typename Physical::c_type *> (values_.data ()) + n_values_, n_values);
}

/* Returns false at the column's end. */
bool
ListReader::read_levels ()
{
  if (std::ssize (definitions_) < n_levels_ + LEVELS_AT_ONCE) {
    definitions_.resize (static_cast<size_t> (n_levels_ + LEVELS_AT_ONCE));
    repetitions_.resize (definitions_.size ());
    values_.resize (definitions_.size () * static_cast<size_t> (width_));
  }
  int64_t n_values = 0;
  int64_t n_levels =
      pages_->type () == parquet::Type::INT32   ? read_levels_as<parquet::Int32Type> (&n_values)
      : pages_->type () == parquet::Type::INT64 ? read_levels_as<parquet::Int64Type> (&n_values)
                                                : read_levels_as<parquet::DoubleType> (&n_values);
  n_levels_ += n_levels;
  n_values_ += n_values;
  return n_levels > 0;
}

/* For rows with levels that have no value: missing or empty lists, and missing items. It turns the
 * offsets from levels into items, and returns those. */
Result<std::shared_ptr<arrow::ArrayData>>
ListReader::spread_out (std::shared_ptr<arrow::Buffer> *validity)
{
  const parquet::ColumnDescriptor &leaf = *pages_->descr ();
  int of_value = leaf.max_definition_level (),
      of_item = of_value - (leaf.schema_node ()->is_optional () ? 1 : 0);
  int64_t n_rows = std::ssize (offsets_) - 1, n_items = 0;
  ARROW_ASSIGN_OR_RAISE (*validity, arrow::AllocateEmptyBitmap (n_rows, pool_));
  ARROW_ASSIGN_OR_RAISE (auto has_value, arrow::AllocateEmptyBitmap (n_levels_used_, pool_));
  ARROW_ASSIGN_OR_RAISE (std::shared_ptr<arrow::Buffer> items,
                         arrow::AllocateBuffer (n_levels_used_ * width_, pool_));
  memset (items->mutable_data (), 0, static_cast<size_t> (items->size ()));
  n_values_used_ = 0;
  for (int64_t row = 0; row < n_rows; row++) {
    int64_t level = std::exchange (offsets_[row], n_items);
    arrow::bit_util::SetBitTo ((*validity)->mutable_data (), row,
                               definitions_[level] >= of_item - 1);
    for (; level < offsets_[row + 1]; n_items += definitions_[level++] >= of_item) {
      if (definitions_[level] != of_value)
        continue;
      if (n_values_used_ == n_values_)
        return Status::Invalid ("a page lacks some of its values");
      arrow::bit_util::SetBit (has_value->mutable_data (), n_items);
      memcpy (items->mutable_data () + n_items * width_, &values_[n_values_used_++ * width_],
              static_cast<size_t> (width_));
    }
  }
  offsets_.back () = n_items;
  return arrow::ArrayData::Make (type_->field (0)->type (), n_items, { has_value, items },
                                 n_items - n_values_used_);
}

Result<std::shared_ptr<arrow::Array>>
ListReader::read (int64_t n_rows)
{
  if (n_levels_used_ > 0) {
    drop_first (definitions_, n_levels_used_, n_levels_);
    drop_first (repetitions_, n_levels_used_, n_levels_);
  }
  if (n_values_used_ > 0)
    drop_first (values_, n_values_used_ * width_, n_values_ * width_);
  n_levels_ -= n_levels_used_;
  n_values_ -= n_values_used_;

  offsets_.assign (1, 0);
  for (int64_t at = 0; std::ssize (offsets_) <= n_rows; offsets_.push_back (at)) {
    if ((at == n_levels_ && !read_levels ()) || repetitions_[at++] != 0)
      return Status::Invalid ("a row group lacks some of its rows");
    while ((at = find_row (repetitions_.data (), at, n_levels_)) == n_levels_ && read_levels ())
      continue;
  }
  n_values_used_ = n_levels_used_ = offsets_.back ();

  std::shared_ptr<arrow::Buffer> validity, offsets;
  auto items = arrow::ArrayData::Make (
      type_->field (0)->type (), n_values_used_,
      { nullptr, arrow::Buffer::Wrap (values_.data (), values_.size ()) }, 0);
  if (n_values_ < n_levels_) {
    ARROW_ASSIGN_OR_RAISE (items, spread_out (&validity));
  }
  if (type_->id () == arrow::Type::LARGE_LIST) {
    offsets = arrow::Buffer::Wrap (offsets_);
  } else if (offsets_.back () <= INT32_MAX) {
    short_offsets_.assign (offsets_.begin (), offsets_.end ());
    offsets = arrow::Buffer::Wrap (short_offsets_);
  } else {
    return Status::CapacityError ("its lists are too long");
  }
  return arrow::MakeArray (
      arrow::ArrayData::Make (type_, n_rows, { validity, offsets }, { items }));
}
