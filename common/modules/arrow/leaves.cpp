#include "leaves.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/schema.h>

namespace
{

/* As the C data interface has it: the count of pairs, and each text after its size. */
constexpr char UUID_METADATA[] = "\1\0\0\0"
                                 "\24\0\0\0ARROW:extension:name"
                                 "\12\0\0\0arrow.uuid";

void
add_leaves (const std::shared_ptr<arrow::DataType> &type, arrow::DataTypeVector *leaves)
{
  if (type->id () == arrow::Type::DICTIONARY)
    add_leaves (static_cast<const arrow::DictionaryType &> (*type).value_type (), leaves);
  else if (type->num_fields () == 0)
    leaves->push_back (type);
  for (const auto &field : type->fields ())
    add_leaves (field->type (), leaves);
}

/* The types that the writer had, if it was Arrow. */
Result<arrow::DataTypeVector>
find_written_types (const parquet::FileMetaData &metadata)
{
  arrow::DataTypeVector leaves;
  const auto &pairs = metadata.key_value_metadata ();
  if (int place = pairs ? pairs->FindKey ("ARROW:schema") : -1; place >= 0) {
    ARROW_ASSIGN_OR_RAISE (auto bytes,
                           Result<std::string> (arrow::util::base64_decode (pairs->value (place))));
    arrow::io::BufferReader message (arrow::Buffer::FromString (std::move (bytes)));
    arrow::ipc::DictionaryMemo dictionaries;
    ARROW_ASSIGN_OR_RAISE (auto schema, arrow::ipc::ReadSchema (&message, &dictionaries));
    add_leaves (arrow::struct_ (schema->fields ()), &leaves);
  }
  return leaves;
}

}

/* Nanoseconds only span the years 1678 to 2261, so they are for times that began as such. */
Status
Leaves::open (const parquet::FileMetaData &metadata)
{
  ARROW_ASSIGN_OR_RAISE (auto written, find_written_types (metadata));
  leaves_.resize (static_cast<size_t> (metadata.num_columns ()));
  std::map<size_t, std::string> zones;
  for (size_t leaf = 0; leaf < leaves_.size (); leaf++) {
    const parquet::ColumnDescriptor *column = metadata.schema ()->Column (static_cast<int> (leaf));
    leaves_[leaf].is_uuid = column->logical_type ()->is_UUID ();
    if (column->physical_type () != parquet::Type::INT96)
      continue;
    auto time = written.size () == leaves_.size ()
                    ? std::dynamic_pointer_cast<arrow::TimestampType> (written[leaf])
                    : nullptr;
    zones[leaf] = time ? time->timezone () : "UTC";
    if (!time || time->unit () != arrow::TimeUnit::NANO)
      int96_unit_ = arrow::TimeUnit::MICRO;
  }
  for (const auto &[leaf, zone] : zones)
    leaves_[leaf].format = (int96_unit_ == arrow::TimeUnit::NANO ? "tsn:" : "tsu:") + zone;
  return Status::OK ();
}

size_t
Leaves::correct (ArrowSchema *column, size_t leaf) const
{
  for (int64_t i = 0; i < column->n_children; i++)
    leaf = correct (column->children[i], leaf);
  if (column->n_children > 0 || leaf >= leaves_.size ())
    return leaf;
  if (!leaves_[leaf].format.empty () && std::string_view (column->format).starts_with ("ts"))
    column->format = leaves_[leaf].format.c_str ();
  if (leaves_[leaf].is_uuid)
    column->metadata = UUID_METADATA;
  return leaf + 1;
}
