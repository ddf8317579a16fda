#include "problems/tracks/tracks.hpp"

#include "arrays.hpp"
#include "session.hpp"

namespace sheaf::python {
namespace {

namespace tracks = drivers::tracks;
using tracks::Query;

constexpr auto name = "Tracks";

struct State : Session {
  State(run::LoadedInput loaded, const Ranks& ranks)
      : Session(std::move(loaded), ranks),
        data(tracks::read_data(job)),
        store(tracks::make_store(job, data)) {}

  formats::TrackInput data;
  TrackStore store;
};

struct Answer {
  Query query;
  formats::TrackAnswer found;
};

/// From rows of latitude and longitude. The targets have no names yet.
Query query_of(const Given<const double>& given, double radius) {
  const Array<const double> places = as_array(given);
  if (places.columns() != 2 || places.memory() != Memory::host)
    throw std::invalid_argument("a target is a latitude and a longitude");
  Query query{.name = "query", .max_gap = default_max_gap};
  query.search.targets.reserve(places.rows());
  for (std::int64_t row = 0; row < places.rows(); ++row) {
    const double* place = places.data() + row * places.strides()[0];
    query.search.targets.push_back({place[0], place[places.strides()[1]], radius});
  }
  return query;
}

class Store {
 public:
  Store(nb::handle document, const Ranks& ranks) {
    run::LoadedInput loaded = load(document, name);
    work([&] {
      state_.emplace(std::move(loaded), ranks);
      results = run::to_line(state_->job.results);
    });
  }

  /// The one query of an input, whose data are not read.
  Query read_query(nb::handle document) {
    const run::LoadedInput loaded = load(document, "Tracks.query");
    return worked([&] {
      run::Job job(loaded.value, state_->job.space, state_->job.communicator, listener());
      std::vector<Query> queries = tracks::read_queries(job);
      tracks::require_times(job, state_->store, queries);
      return std::move(queries.at(0));
    });
  }

  nb::object count(const Query& query) {
    return to_numpy(worked([&] { return search(query).hits_per_target; }));
  }

  Answer answer(const Query& query) {
    return worked([&] {
      Answer made{query, {search(query), state_->store.hits()}};
      made.found.visits = find_visits(made.found.hits, query.max_gap);
      for (std::vector<std::string>& names = made.query.target_names;
           names.size() < query.search.targets.size();)
        names.push_back(std::to_string(names.size() + 1));
      return made;
    });
  }

  nb::dict table(const Answer& made, const std::string& kind) {
    using Rows = formats::TrackOutput::Rows;
    const Rows rows = kind == "hits" ? Rows::hits : kind == "counts" ? Rows::counts : Rows::visits;
    return to_python(worked([&] {
      return formats::track_table(rows, made.query.search, state_->data.names,
                                  made.query.target_names, made.found);
    }));
  }

  nb::str page(const Answer& made) {
    return to_str(worked([&] {
      run::Job job = state_->next_job(true);
      tracks::record_answer(job, made.query, made.found);
      tracks::draw_map(job, tracks::sample_points(job, state_->store), made.query, made.found.hits);
      return figures_of(job, name);
    }));
  }

  void save(const nb::bytes& file) {
    const std::string path(file.c_str(), file.size());
    work([&] {
      const run::Job& job = state_->job;
      formats::save_track_store(path, state_->store, state_->data.names, job.communicator,
                                job.file_progress("write"));
    });
  }

  std::string results;  ///< JSON

 private:
  TrackCounts search(const Query& query) {
    try {
      TrackCounts counts = state_->store.search(query.search);
      warn(counts.notes);
      return counts;
    } catch (const TrackRowError& error) {
      throw std::invalid_argument("target " + std::to_string(error.row() + 1) + ": " +
                                  error.what());
    }
  }

  Owned<State> state_;
};

}  // namespace

void bind_tracks(nb::module_& module) {
  nb::class_<Query>(module, "TrackQuery").def_static("of_places", query_of);
  const nb::class_<Answer> answer(module, "TrackAnswer");
  nb::class_<Store>(module, "TrackStore")
      .def(nb::init<nb::handle, const Ranks&>(), nb::arg(), nb::arg().none())
      .def("read_query", &Store::read_query)
      .def("count", &Store::count)
      .def("answer", &Store::answer)
      .def("table", &Store::table)
      .def("page", &Store::page)
      .def("save", &Store::save)
      .def_ro("results", &Store::results);
}

}  // namespace sheaf::python
