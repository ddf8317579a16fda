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
  bool has_hits = false;
};

/// From rows of latitude and longitude. The targets have no names yet.
Query query_of(const Given<const double>& given, double radius) {
  const Array<const double> places = as_array(given);
  if (places.columns() != 2 || places.memory() != Memory::host)
    throw std::invalid_argument("a target is a latitude and a longitude");
  Query query{.name = "query"};
  query.search.targets.reserve(places.rows());
  for (std::int64_t row = 0; row < places.rows(); ++row) {
    const double* place = places.data() + row * places.strides()[0];
    query.search.targets.push_back({place[0], place[places.strides()[1]], radius});
  }
  return query;
}

/// A query's targets, for other queries.
Object targets_object(const Query& query) {
  return make_object(
      "<TrackTargets>",
      formats::TargetTable{query.search.targets, query.target_names, {}, query.search.shapes});
}

formats::ResultTable table_of(tracks::Listing listing) {
  warn(listing.notes);
  return std::move(listing.table);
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
      run::Job job(loaded.value, state_->job.space(), state_->job.communicator, listener());
      std::vector<Query> queries = tracks::read_queries(job);
      tracks::require_times(job, state_->store, queries);
      return std::move(queries.at(0));
    });
  }

  nb::object count(const Query& query) {
    return to_numpy(worked([&] { return search(query).hits_per_target; }));
  }

  /// Hits that the visits do not need wait until they are wanted, but not on several ranks.
  Answer answer(const Query& query) {
    return worked([&] {
      Answer made{query, {search(query)}};
      made.has_hits = !query.search.follows_tracks() || state_->job.communicator.size() > 1;
      tracks::fetch_answer(state_->store, query, made.has_hits, made.found);
      for (std::vector<std::string>& names = made.query.target_names;
           names.size() < query.search.targets.size();)
        names.push_back(std::to_string(names.size() + 1));
      return made;
    });
  }

  nb::dict table(Answer& made, const std::string& kind) {
    using Rows = formats::TrackOutput::Rows;
    const Rows rows = kind == "hits" ? Rows::hits : kind == "counts" ? Rows::counts : Rows::visits;
    return to_python(worked([&] {
      const std::vector<std::string>& names = state_->data.names;
      if (kind == "trips")
        return table_of(tracks::list_trips(state_->store, names, made.query, made.found));
      if (rows == Rows::hits) fetch_hits(made);
      return formats::track_table(rows, made.query.search, names, made.query.target_names,
                                  made.found);
    }));
  }

  /// Of stops, encounters or a summary.
  nb::dict movement(const Query& query) {
    return to_python(worked([&] {
      return table_of(tracks::list_movement(state_->store, state_->data.names, query).value());
    }));
  }

  nb::dict jumps() {
    return to_python(
        worked([&] { return formats::points_table(state_->store.jumps(), state_->data.names); }));
  }

  nb::str page(Answer& made) {
    return to_str(worked([&] {
      fetch_hits(made);
      run::Job job = state_->next_job(true);
      tracks::record_answer(job, made.query, made.found);
      tracks::show_answer(job, state_->data.names, made.query, made.found);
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
  void fetch_hits(Answer& made) {
    if (made.has_hits) return;
    state_->store.search(made.query.search);
    made.found.hits = state_->store.hits();
    made.has_hits = true;
  }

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
  nb::class_<Query>(module, "TrackQuery")
      .def_static("of_places", query_of)
      .def("targets", targets_object);
  const nb::class_<Answer> answer(module, "TrackAnswer");
  nb::class_<Store>(module, "TrackStore")
      .def(nb::init<nb::handle, const Ranks&>(), nb::arg(), nb::arg().none())
      .def("read_query", &Store::read_query)
      .def("count", &Store::count)
      .def("answer", &Store::answer)
      .def("table", &Store::table)
      .def("movement", &Store::movement)
      .def("jumps", &Store::jumps)
      .def("page", &Store::page)
      .def("save", &Store::save)
      .def_ro("results", &Store::results);
}

}  // namespace sheaf::python
