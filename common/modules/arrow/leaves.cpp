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
std::string
describe_extension (const std::string &name, const std::string &facts)
{
  auto count = [] (size_t number) {
    auto word = static_cast<int32_t> (number);
    return std::string (reinterpret_cast<const char *> (&word), sizeof word);
  };
  std::string packed = count (2);
  for (const std::string &text : std::initializer_list<std::string>{
           "ARROW:extension:name", name, "ARROW:extension:metadata", facts })
    packed += count (text.size ()) + text;
  return packed;
}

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
    /* Its JSON has a `crs` as GeoArrow's has, and Arrow 19 has no other way to ask. */
    std::string type = column->logical_type ()->ToJSON ();
    if (column->logical_type ()->is_UUID ())
      leaves_[leaf].metadata = describe_extension ("arrow.uuid", "");
    else if (type.find ("\"Geometry\"") != type.npos || type.find ("\"Geography\"") != type.npos)
      leaves_[leaf].metadata = describe_extension ("geoarrow.wkb", type);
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
  if (!leaves_[leaf].metadata.empty ())
    column->metadata = leaves_[leaf].metadata.data ();
  return leaf + 1;
}
