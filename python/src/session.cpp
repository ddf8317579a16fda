#include "session.hpp"

#include "arrays.hpp"
#include "run/agreement.hpp"
#include "run/page.hpp"
#include "run/summary.hpp"

namespace sheaf::python {
namespace {

nb::list to_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

struct ColumnToPython {
  template <class T>
  nb::object operator()(std::vector<T>& numbers) const {
    return to_numpy(std::move(numbers));
  }
  nb::object operator()(std::vector<std::string>& texts) const { return to_list(texts); }
  nb::object operator()(formats::ResultColumn::Times& times) const {
    return nb::make_tuple("times", to_numpy(std::move(times.nanoseconds)));
  }
  nb::object operator()(formats::ResultColumn::Labels& labels) const {
    return nb::make_tuple("labels", to_numpy(std::move(labels.positions)), to_list(labels.names));
  }
};

}  // namespace

Communicator communicator_of(const Ranks& ranks) {
  return ranks ? Communicator::from_handle(*ranks) : Communicator();
}

input::Document to_document(nb::handle given, const std::string& name) {
  using Kind = input::Document::Kind;
  input::Document document{.where = name};
  if (nb::isinstance<nb::dict>(given)) {
    document.kind = Kind::map;
    for (const auto [key, value] : nb::borrow<nb::dict>(given))
      document.children.emplace_back(to_document(value, name)).name = nb::cast<std::string>(key);
  } else if (nb::isinstance<nb::list>(given)) {
    document.kind = Kind::list;
    for (const nb::handle item : given) document.children.push_back(to_document(item, name));
  } else if (nb::isinstance<Object>(given)) {
    const auto& object = nb::cast<const Object&>(given);
    document.kind = Kind::scalar;
    document.text = object.label;
    document.object = object.content;
  } else if (!given.is_none()) {
    document.kind = Kind::scalar;
    // A file's name need not be UTF-8.
    const nb::bytes text(given.attr("encode")("utf-8", "surrogateescape"));
    document.text.assign(text.c_str(), text.size());
  }
  return document;
}

run::LoadedInput load(nb::handle document, const std::string& name) {
  return run::load_input({.file = name, .document = to_document(document, name)});
}

Session::Session(run::LoadedInput loaded, const Ranks& ranks)
    : input(std::move(loaded)), job(input.value, input.space, communicator_of(ranks), listener()) {
  job.draws = job.resumes = false;
  run::require_same_input(job.communicator, input.value);
}

run::Job Session::next_job(bool draws) const {
  run::Job next = job;
  next.draws = draws;
  return next;
}

void Outcome::conclude(const run::Job& job, const run::Outputs& outputs, const std::string& name) {
  summary = run::make_summary(job, threads(), outputs.names());
  if (job.draws && job.leads()) page = run::make_page(job, summary, name);
}

nb::dict Outcome::to_python() && {
  nb::dict tables;
  for (auto& [name, table] : kept.tables)
    tables[to_str(name)] = python::to_python(std::move(table));
  nb::dict arrays;
  for (auto& [name, numbers] : kept.arrays) {
    std::vector<std::size_t> shape(numbers.shape.begin(), numbers.shape.end());
    if (shape[1] == 1) shape.pop_back();
    arrays[to_str(name)] = to_numpy(std::move(numbers.values), shape, numbers.strides.data());
  }
  nb::dict all;
  all["summary"] = to_str(run::to_line(summary));
  all["tables"] = tables;
  all["arrays"] = arrays;
  all["page"] = to_str(page);
  all["folder"] = nb::bytes(folder.data(), folder.size());
  return all;
}

nb::dict to_python(formats::ResultTable table) {
  nb::dict columns;
  for (formats::ResultColumn& column : table)
    columns[to_str(column.name)] = std::visit(ColumnToPython{}, column.values);
  return columns;
}

std::string figures_of(const run::Job& job, const std::string& title) {
  return run::make_page(job, nullptr, title);
}

}  // namespace sheaf::python
