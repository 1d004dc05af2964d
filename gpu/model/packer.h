/* Copies what trips point to into the host's image of some of a GPU's memory, and points them
 * there.
 */
#pragma once

#include <cstring>

#include "model/examples.h"

namespace odm
{

class Packer
{
public:
  /* Without an image, it only counts the bytes. */
  explicit Packer (guint n_values, guint8 *image = nullptr, guint8 *on_device = nullptr)
      : n_values_ (n_values), image_ (image), on_device_ (on_device)
  {
  }

  gsize size () const { return size_; }

  void pack (OdmDeparture &departure)
  {
    move (departure.links, departure.n_links);
    OdmInputValue values[ODM_MOST_INPUTS];
    for (guint i = 0; i < n_values_; i++) {
      values[i] = departure.values[i];
      move (values[i].items, values[i].n_items);
    }
    departure.values = n_values_ > 0 ? put (values, n_values_) : nullptr;
  }

  void pack (OdmExample &example)
  {
    pack (example.departure);
    move (example.fixes, example.n_fixes);
  }

private:
  template <typename T>
  const T *put (const T *items, gsize count)
  {
    gsize at = size_;
    size_ += (count * sizeof (T) + 7) / 8 * 8;
    if (!image_)
      return nullptr;
    memcpy (image_ + at, items, count * sizeof (T));
    return reinterpret_cast<const T *> (on_device_ + at);
  }

  template <typename T>
  void move (const T *&items, gsize count)
  {
    items = count > 0 ? put (items, count) : nullptr;
  }

  guint n_values_;
  guint8 *image_, *on_device_;
  gsize size_ = 0;
};

}
