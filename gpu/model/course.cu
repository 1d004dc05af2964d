/* Follows a course on the GPU, which holds all the examples. A round encodes the samples of many
 * steps, with a thread for each, and then takes the steps. */
#include <atomic>

#include "device-model.h"
#include "launcher.cuh"
#include "packer.h"
#include "steps.h"

namespace odm
{
namespace
{

/* A round has so many samples, unless they might have more terms than this. */
constexpr gsize SAMPLES_A_ROUND = gsize{ 1 } << 18, MOST_TERMS = G_MAXINT32;

constexpr gsize EXAMPLES_A_COPY = 8192;

/* A round's samples lie by step, member and place in the step. */
struct Round {
  OdmCourse course; /* with the GPU's model and strides */
  const OdmExample *examples;
  guint64 first_step;

  struct Place {
    guint member;
    guint64 sample;
    gsize example;
  };

  __device__ Place find (gsize i) const
  {
    gsize size = odm_course_count_step_samples (&course), n_members = course.hyper.n_members;
    auto member = static_cast<guint> (i / size % n_members);
    guint64 sample = (first_step + i / size / n_members) * size + i % size;
    return { member, sample, odm_course_find_example (&course, member, sample) };
  }
};

__global__ void
bound_terms (gsize count, const __grid_constant__ Round round, guint32 *ends)
{
  if (gsize i = thread_number (); i < count)
    ends[i] = odm_spec_bound_terms (&round.course.model->spec,
                                    round.examples[round.find (i).example].departure.n_links);
}

__global__ void
__launch_bounds__ (BLOCK_THREADS, 2)
    show_examples (gsize count, const __grid_constant__ Round round, const guint32 *ends,
                   OdmSamples samples)
{
  gsize i = thread_number ();
  if (i >= count)
    return;
  const OdmModel *model = round.course.model;
  Round::Place place = round.find (i);
  OdmSheet sheet =
      odm_sheet_start (&model->vocabulary, &model->network, &samples, i, i > 0 ? ends[i - 1] : 0);
  samples.goals[i] = odm_course_show (&round.course, place.member, place.sample, place.example,
                                      round.examples[place.example], &sheet);
}

class Class
{
public:
  Class (const OdmCourse &course, const OdmTeacher &teacher) : course_ (course), teacher_ (teacher)
  {
  }

  bool teach (OdmContext *context, GError **error)
  {
    if (!model_.upload (context, course_.model, error)
        || !model_.arena.take (examples_, course_.examples.count, error)
        || !odm_pool_run (teacher_.pool,
                          MIN (odm_pool_get_threads (teacher_.pool),
                               course_.examples.count / EXAMPLES_A_COPY + 1),
                          upload_task, this, nullptr, error))
      return false;
    g_debug ("the examples are on the GPU");
    return borrow (model_.gpu (), model_.gpu ().copiers, error, [&] (Copier &copier) {
      const OdmNetwork &on_host = course_.model->network;
      return allocate (copier, error) && run_rounds (copier.stream (), error)
             && copier.download (
                 on_host.layers, model_.network.layers,
                 on_host.n_members * odm_network_count_weights (&on_host) * sizeof (float), error)
             && copier.download (on_host.embeddings, model_.network.embeddings,
                                 odm_network_count_embedded (&on_host) * sizeof (float), error);
    });
  }

private:
  /* `image` is the host's room for the examples, and for what they point to. */
  bool upload_some (gsize first, gsize count, Copier &copier, OdmBytes *image, GError **error)
  {
    const OdmExample **each = course_.examples.each + first;
    guint n_values = course_.model->spec.n_columns;
    guint32 most_links = 0;
    Packer counter (n_values);
    for (gsize i = 0; i < count; i++) {
      OdmExample example = *each[i];
      counter.pack (example);
      most_links = MAX (most_links, example.departure.n_links);
    }
    for (guint32 known = most_links_;
         known < most_links && !most_links_.compare_exchange_weak (known, most_links);)
      continue;
    guint8 *packed = nullptr;
    if (counter.size () > 0 && !model_.arena.take (packed, counter.size (), error))
      return false;
    auto *examples = static_cast<OdmExample *> (
        odm_bytes_reserve (image, count * sizeof (OdmExample) + counter.size ()));
    Packer packer (n_values, reinterpret_cast<guint8 *> (examples + count), packed);
    for (gsize i = 0; i < count; i++)
      packer.pack (examples[i] = *each[i]);
    return copier.upload (examples_ + first, examples, count * sizeof *examples, error)
           && copier.upload (packed, examples + count, packer.size (), error);
  }

  static gboolean upload_task (gsize, gpointer data, GError **error)
  {
    Class &self = *static_cast<Class *> (data);
    return borrow (self.model_.gpu (), self.model_.gpu ().copiers, error, [&] (Copier &copier) {
      g_auto (OdmBytes) image = {};
      for (gsize first, count = self.course_.examples.count;
           (first = self.n_taken_.fetch_add (EXAMPLES_A_COPY)) < count;)
        if (!odm_cancel_check (self.teacher_.cancel, error)
            || !self.upload_some (first, MIN (EXAMPLES_A_COPY, count - first), copier, &image,
                                  error))
          return false;
      CUDA_TRY (cudaStreamSynchronize (copier.stream ()));
      return true;
    });
  }

  bool allocate (Copier &copier, GError **error)
  {
    const OdmNetwork &network = model_.network;
    gsize n_tiles = gsize{ network.n_members } * course_.hyper.n_tiles,
          n_weights = odm_network_count_weights (&network),
          most_terms = odm_spec_bound_terms (&course_.model->spec, most_links_);
    steps_a_round_ =
        MIN (MIN (SAMPLES_A_ROUND, MOST_TERMS / MAX (most_terms, 1)) / (n_tiles * ODM_TILE),
             course_.n_steps);
    if (steps_a_round_ == 0)
      return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "a route is too long for the GPU");
    gsize n_samples = steps_a_round_ * n_tiles * ODM_TILE;
    round_ = { course_, examples_, 0 };
    round_.course.model = model_.on_device;
    learner_.network = network;
    learner_.threads_a_sample = most_terms > 256 ? 128 : 64;
    learner_.n_tiles = course_.hyper.n_tiles;
    Arena &arena = model_.arena;
    auto take = [&] (auto *&array, gsize count) {
      return arena.take_zeros (array, count, copier.stream (), error);
    };
    bool is_well =
        load_step_kernels (error)
        && arena.move_in (round_.course.strides, course_.n_passes * network.n_members, copier,
                          error)
        && arena.move_in (round_.course.rules, network.n_rows, copier, error)
        && take (learner_.means, network.n_members * n_weights)
        && take (learner_.squares, network.n_members * n_weights)
        && take (learner_.sums, odm_network_count_embedded (&network))
        && take (learner_.visits, gsize{ network.n_rows } * network.n_members)
        && take (learner_.inputs, n_tiles * ODM_TILE * odm_network_count_inputs (&network))
        && take (learner_.gradients, n_tiles * n_weights)
        && take (samples_.numbers, n_samples * network.n_numbers)
        && take (samples_.starts, n_samples * (network.n_bags + 1))
        && take (samples_.goals, n_samples) && take (ends_, n_samples);
    learner_.rules = round_.course.rules;
    return is_well;
  }

  bool run_rounds (cudaStream_t stream, GError **error)
  {
    Launcher launcher = { stream, teacher_.cancel, error };
    gsize step_samples = model_.network.n_members * odm_course_count_step_samples (&course_);
    for (guint64 &first = round_.first_step; first < course_.n_steps; first += steps_a_round_) {
      gsize n_steps = MIN (steps_a_round_, course_.n_steps - first), count = n_steps * step_samples;
      guint32 n_terms;
      if (!launcher.launch (bound_terms, count, round_, ends_)
          || !launcher.accumulate (ends_, count, &n_terms)
          || !terms_.reserve (n_terms * sizeof (OdmTerm), error))
        return false;
      samples_.terms = terms_.get<OdmTerm> ();
      if (!launcher.launch (show_examples, count, round_, ends_, samples_))
        return false;
      for (gsize step = 0; step < n_steps; step++)
        if (!take_step (learner_, samples_, step * step_samples,
                        odm_course_get_step (&course_, first + step), stream, error))
          return false;
      if (!odm_teacher_report (&teacher_, &course_, first, error))
        return false;
    }
    return launcher.wait ();
  }

  const OdmCourse &course_;
  const OdmTeacher &teacher_;
  Model model_;
  OdmExample *examples_ = nullptr;
  std::atomic<gsize> n_taken_ = 0;
  std::atomic<guint32> most_links_ = 0;

  gsize steps_a_round_ = 0;
  Round round_ = {};
  Learner learner_ = {};
  OdmSamples samples_ = {};
  guint32 *ends_ = nullptr; /* of each sample's room for terms */
  Buffer terms_;
};

}

gboolean
teach (OdmContext *context, const OdmCourse *course, const OdmTeacher *teacher, GError **error)
{
  DeviceGuard guard (static_cast<Context *> (context)->ordinal);
  return guard.check (error) && Class (*course, *teacher).teach (context, error);
}

}
