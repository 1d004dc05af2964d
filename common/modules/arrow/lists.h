/* Reads a Parquet column of lists of numbers, such as routes. Arrow's own reader of lists serves
 * any nesting, and spends a third of its time on bitmaps that such a column seldom needs. */
#pragma once

#include <arrow/array.h>
#include <arrow/stl_allocator.h>
#include <parquet/column_reader.h>

#include "calls.h"

class ListReader
{
public:
  static bool can_read (const arrow::DataType &type, const parquet::ColumnDescriptor &leaf);

  ListReader (std::shared_ptr<arrow::DataType> type, std::shared_ptr<parquet::ColumnReader> pages,
              arrow::MemoryPool *pool);

  /* The array borrows from the reader, until the next call. */
  Result<std::shared_ptr<arrow::Array>> read (int64_t n_rows);

private:
  template <typename T>
  using Pooled = std::vector<T, arrow::stl::allocator<T>>;

  bool read_levels ();
  template <typename Physical>
  int64_t read_levels_as (int64_t *n_values);
  Result<std::shared_ptr<arrow::ArrayData>> spread_out (std::shared_ptr<arrow::Buffer> *validity);

  std::shared_ptr<arrow::DataType> type_;
  std::shared_ptr<parquet::ColumnReader> pages_;
  arrow::MemoryPool *pool_;
  int64_t width_;

  /* Those of the last rows, and then some that were read ahead. The vectors are longer. */
  Pooled<int16_t> definitions_, repetitions_;
  Pooled<uint8_t> values_;
  int64_t n_levels_ = 0, n_values_ = 0, n_levels_used_ = 0, n_values_used_ = 0;

  std::vector<int64_t> offsets_;
  std::vector<int32_t> short_offsets_;
};
