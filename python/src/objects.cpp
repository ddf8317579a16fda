// Python's tables, matrices, meshes, maps, shapes and functions, as the drivers take them.

#include <deque>

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "session.hpp"
#include "sheaf/formats/arrow.hpp"
#include "sheaf/formats/gp_file.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/track_files.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::python {
namespace {

template <class T>
std::vector<T> copy_of(const HostRows<T>& array) {
  return {array.data(), array.data() + array.size()};
}

/// NumPy's columns as one Arrow batch. Each is (name, format, length, buffers, dictionary).
class ColumnBatch {
 public:
  explicit ColumnBatch(nb::handle columns) {
    for (const nb::handle column : columns) {
      Node& node = add(column);
      schemas_.push_back(&node.schema);
      arrays_.push_back(&node.array);
      array.length = node.array.length;
    }
    schema.format = "+s";
    schema.n_children = array.n_children = std::ssize(schemas_);
    schema.children = schemas_.data();
    array.children = arrays_.data();
  }

  ArrowSchema schema{};
  ArrowArray array{};

 private:
  struct Node {
    std::string name;
    std::string format;
    std::vector<const void*> buffers{nullptr};  ///< No bitmap: the values show what is missing.
    ArrowSchema schema{};
    ArrowArray array{};
  };

  Node& add(nb::handle column) {
    Node& node = nodes_.emplace_back();
    node.name = nb::cast<std::string>(column[0]);
    node.format = nb::cast<std::string>(column[1]);
    for (const nb::handle buffer : column[3])
      node.buffers.push_back(buffers_.emplace_back(nb::cast<Buffer>(buffer, false)).data());
    node.schema.name = node.name.c_str();
    node.schema.format = node.format.c_str();
    node.array.length = nb::cast<std::int64_t>(column[2]);
    node.array.n_buffers = std::ssize(node.buffers);
    node.array.buffers = node.buffers.data();
    if (!column[4].is_none()) {
      Node& dictionary = add(column[4]);
      node.schema.dictionary = &dictionary.schema;
      node.array.dictionary = &dictionary.array;
    }
    return node;
  }

  using Buffer = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  std::deque<Node> nodes_;
  std::vector<Buffer> buffers_;
  std::vector<ArrowSchema*> schemas_;
  std::vector<ArrowArray*> arrays_;
};

/// `source` is a sheaf._tables.Source.
formats::JoinedTable read_table(nb::handle source,
                                const std::vector<formats::ColumnRequest>& requests,
                                const formats::ArrowOptions& options) {
  nb::dict wanted;
  for (const formats::ColumnRequest& request : requests)
    wanted[to_str(request.name)] = request.optional;
  const nb::object opened = source.attr("open")(wanted);
  formats::ArrowTable table;
  if (nb::isinstance<nb::capsule>(opened)) {
    auto* stream =
        static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(opened.ptr(), "arrow_array_stream"));
    if (stream == nullptr) throw nb::python_error();
    if (stream->release == nullptr) throw std::invalid_argument("the Arrow stream was read before");
    const nb::gil_scoped_release released;
    table = formats::read_arrow_stream(*stream, requests, options);
  } else {
    const ColumnBatch batch(opened);
    const nb::gil_scoped_release released;
    table = formats::read_arrow_batch(batch.schema, batch.array, requests, options);
  }
  nb::dict found;
  for (std::size_t r = 0; r < requests.size(); ++r) {
    if (table.columns[r].found) found[to_str(requests[r].name)] = to_str(table.formats[r]);
  }
  source.attr("record")(found, table.rows, to_numpy(table.skipped));
  return std::move(static_cast<formats::JoinedTable&>(table));
}

Object table_object(const std::string& label, nb::object source, bool clocks_are_utc) {
  const run::TableObject read = [label, clocks_are_utc, shared = share(std::move(source))](
                                    const auto& requests, const auto& options,
                                    const auto& progress) {
    const nb::gil_scoped_acquire gil;
    return read_table(*shared, requests, {label, options, clocks_are_utc, progress});
  };
  return make_object(label, read);
}

Object matrix_object(const std::string& label, const nb::tuple& arrays) {
  return make_object(label,
                     SparseArrays{as_array(nb::cast<HostRows<int>>(arrays[0], false)),
                                  as_array(nb::cast<HostRows<int>>(arrays[1], false)),
                                  as_array(nb::cast<HostRows<double>>(arrays[2], false))},
                     arrays);
}

Object vectors_object(const std::string& label, const nb::object& array) {
  return make_object(label, as_array(nb::cast<Given<const double>>(array, false)), array);
}

using Block = std::tuple<int, HostRows<int>, std::vector<int>>;
using Group = std::tuple<int, int, std::string>;

Object mesh_object(const std::string& label, const HostRows<double>& points,
                   const std::vector<Block>& blocks, const std::vector<Group>& groups) {
  Mesh mesh{copy_of(points)};
  for (const auto& [element, nodes, members] : blocks)
    mesh.blocks.push_back({static_cast<Element>(element), copy_of(nodes), members});
  for (const auto& [dimension, number, name] : groups)
    mesh.groups.push_back({dimension, number, name});
  return make_object(label, std::move(mesh));
}

/// `function` takes points and a time, and gives a contiguous array with a value for each.
Object function_object(const std::string& label, nb::object function, bool uses_time) {
  const auto evaluate = [shared = share(std::move(function))](
                            std::span<const double> points, double time, std::span<double> values) {
    if (values.empty()) return;
    const nb::gil_scoped_acquire gil;
    const nb::object rows = to_numpy(std::vector(points.begin(), points.end()), {values.size(), 3});
    const auto given = nb::cast<HostRows<double>>((*shared)(rows, time), false);
    if (given.size() != values.size()) throw std::logic_error("a function's values do not fit");
    std::copy_n(given.data(), values.size(), values.begin());
  };
  return make_object(label, Field(evaluate, uses_time));
}

Object maps_object(const std::string& label, const HostRows<double>& values,
                   const HostRows<double>& latitudes, const HostRows<double>& longitudes) {
  return make_object(
      label, formats::GriddedSeries{static_cast<std::int64_t>(values.shape(0)), copy_of(latitudes),
                                    copy_of(longitudes), copy_of(values)});
}

Object model_object(const std::string& label, const std::string& text) {
  return make_object(label, formats::parse_gp_file(text, label));
}

Object geojson_object(const std::string& label, std::string text) {
  return make_object(label, formats::GeoJsonText{std::move(text), label});
}

}  // namespace

void bind_objects(nb::module_& module) {
  nb::class_<Object>(module, "Object", nb::dynamic_attr())
      .def_static("table", table_object)
      .def_static("matrix", matrix_object)
      .def_static("vectors", vectors_object)
      .def_static("mesh", mesh_object)
      .def_static("function", function_object)
      .def_static("maps", maps_object)
      .def_static("model", model_object)
      .def_static("geojson", geojson_object);
}

}  // namespace sheaf::python
