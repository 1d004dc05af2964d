/* The types of a Parquet file's leaves, where Arrow's reader drops their meaning: an INT96 is an
 * instant, and a UUID or a shape is more than bytes. odmatch/_parquet.py does the same through
 * pyarrow. */
#pragma once

#include <arrow/c/abi.h>
#include <parquet/metadata.h>

#include "calls.h"

class Leaves
{
public:
  Status open (const parquet::FileMetaData &metadata);

  arrow::TimeUnit::type int96_unit () const { return int96_unit_; }

  /* Corrects an exported column, which then borrows from this. Returns the leaf after its own. */
  size_t correct (ArrowSchema *column, size_t leaf) const;

private:
  struct Leaf {
    std::string format, metadata; /* each empty if Arrow's is right */
  };

  std::vector<Leaf> leaves_;
  arrow::TimeUnit::type int96_unit_ = arrow::TimeUnit::NANO;
};
