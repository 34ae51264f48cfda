#include "pipeline/formats/wasm/initializer.h"

#include <algorithm>

#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

using ir::Value;
using Kind = ir::Global::Kind;

// A table is static data only if that is not much more than its segments.
constexpr uint64_t kFreeTableSlots = 64, kSlotsForAnElement = 4;
// Some toolchains leave the first thousands of indexes unused.
constexpr uint64_t kFreeSlotsOfFirstTable = 8192;

// The global that equals an instruction's result, if it has such a form.
std::optional<Value> MakeStatic(Declarations& declarations, Op op, TypeId type,
                                std::vector<Value> args) {
  if (op == Op::kAnyFrom) return declarations.Wrap(args[0]);
  if (op == Op::kNew)
    return declarations.Add("struct",
                            {.type = type, .kind = Kind::kObject, .args = std::move(args)});
  if (op != Op::kSeqOf) return std::nullopt;
  if (!declarations.module().types[type].IsByteSequence()) {
    return declarations.Add("array",
                            {.type = type, .kind = Kind::kSequence, .args = std::move(args)});
  }
  std::string bytes;
  for (const Value& byte : args) bytes += static_cast<char>(byte.bits);
  return declarations.Add("array", {.type = type, .kind = Kind::kBytes, .bytes = std::move(bytes)});
}

// Validates a constant expression, and gives its value if that can be static.
std::optional<Value> Evaluate(Declarations& declarations, Range code, ValueType type,
                              size_t globals) {
  ir::Function scratch;
  Translator translator(declarations, scratch);
  const BlockId first = translator.block();
  const ValueId result = translator.TranslateExpression(code, type, globals);
  if (translator.block() != first) return std::nullopt;
  for (const ir::Instruction& instruction : scratch.blocks[first].instructions) {
    std::vector<Value> args;
    for (const ValueId arg : instruction.args) args.push_back(scratch.values[arg]);
    const std::optional<Value> made = MakeStatic(
        declarations, instruction.op, scratch.TypeOf(instruction.result), std::move(args));
    if (!made) return std::nullopt;
    scratch.values[instruction.result] = *made;
  }
  return scratch.values[result];
}

class Initializer {
 public:
  Initializer(Declarations& declarations, ir::Function& function)
      : declarations_(declarations), out_(declarations, function) {}

  void Run() {
    InitializeGlobals();
    std::vector<std::vector<uint32_t>> segments_of_table(syntax_.tables.size());
    for (uint32_t index = 0; index < syntax_.elements.size(); ++index) {
      const ElementSegment& segment = syntax_.elements[index];
      declarations_.initial_elements.push_back(StaticElements(segment));
      if (segment.placement) segments_of_table[segment.placement->target].push_back(index);
    }
    for (uint32_t index = 0; index < syntax_.tables.size(); ++index) {
      declarations_.fixed_tables.push_back(FixedTable(index, segments_of_table[index]));
      if (!syntax_.tables[index].import && !declarations_.fixed_tables.back())
        InitializeTable(index);
    }
    // A function that an active segment has put in a shared table may use a passive one, even if a
    // later segment traps.
    for (uint32_t index = 0; index < syntax_.elements.size(); ++index) {
      if (!syntax_.elements[index].is_passive || declarations_.initial_elements[index]) continue;
      out_.Set(out_.Static(declarations_.CellOfElements(index)), 0, ElementsOf(index));
    }
    for (uint32_t index = 0; index < syntax_.elements.size(); ++index) PlaceElements(index);
    for (uint32_t index = 0; index < syntax_.data.size(); ++index) PlaceData(index);
    FlushData();
    if (syntax_.start) out_.Call({.function = ir::FunctionId(*syntax_.start)}, {});
    out_.Terminate(Op::kReturn);
  }

 private:
  std::optional<Value> Known(Range code, ValueType type) {
    return Evaluate(declarations_, code, type, syntax_.globals.size());
  }
  ValueId Computed(Range code, ValueType type) {
    return out_.TranslateExpression(code, type, syntax_.globals.size());
  }

  void InitializeGlobals() {
    declarations_.initial_globals.resize(syntax_.globals.size());
    for (uint32_t index = 0; index < syntax_.globals.size(); ++index) {
      const Global& global = syntax_.globals[index];
      imported_globals_ += global.import ? 1 : 0;
      if (global.import) continue;
      declarations_.initial_globals[index] =
          Evaluate(declarations_, global.initial, global.type, index);
      if (declarations_.initial_globals[index]) continue;
      const ValueId value = out_.TranslateExpression(global.initial, global.type, index);
      out_.Set(out_.CellAt(index), 0, value);
    }
  }

  std::optional<Value> StaticElements(const ElementSegment& segment) {
    std::vector<Value> elements;
    const auto add = [&](const std::optional<Value>& element) {
      if (element) elements.push_back(*element);
    };
    for (const Range code : segment.expressions) add(Known(code, segment.type));
    if (!segment.placement && !segment.is_passive) return std::nullopt;
    for (const uint32_t function : segment.functions)
      add(declarations_.ReferenceToFunction(function));
    if (elements.size() < segment.size()) return std::nullopt;
    return declarations_.References(std::move(elements), /*is_mutable=*/true);
  }

  ValueId ElementsOf(uint32_t index) {
    if (const std::optional<Value> known = declarations_.initial_elements[index])
      return out_.Static(*known);
    const ElementSegment& segment = syntax_.elements[index];
    const ValueId elements =
        out_.Emit(Op::kSeqNew, declarations_.ReferencesType(), {out_.I64(segment.size())});
    for (size_t place = 0; place < segment.size(); ++place) {
      const ValueId element = segment.functions.empty()
                                  ? Computed(segment.expressions[place], segment.type)
                                  : out_.FunctionAt(segment.functions[place]);
      out_.SetElement(elements, out_.I64(place), element);
    }
    return elements;
  }

  std::optional<Value> FixedTable(uint32_t index, const std::vector<uint32_t>& segments) {
    const Table& table = syntax_.tables[index];
    uint64_t affordable = kFreeTableSlots;
    for (const uint32_t segment : segments)
      affordable += kSlotsForAnElement * syntax_.elements[segment].size();
    const bool is_small = table.least <= affordable + (index == 0 ? kFreeSlotsOfFirstTable : 0);
    if (declarations_.survey().is_table_changed[index] || table.initial || !is_small)
      return std::nullopt;
    std::vector<Value> slots(table.least, declarations_.Null());
    for (const uint32_t segment : segments) {
      const std::optional<Value> elements = declarations_.initial_elements[segment];
      const std::optional<Value> start =
          Known(syntax_.elements[segment].placement->address, table.address_type());
      if (!elements || !start) return std::nullopt;
      const std::vector<Value>& listed = declarations_.module().globals[elements->global()].args;
      if (start->bits > slots.size() || listed.size() > slots.size() - start->bits)
        return std::nullopt;
      std::ranges::copy(listed, slots.data() + start->bits);
    }
    return declarations_.References(std::move(slots), /*is_mutable=*/false);
  }

  void InitializeTable(uint32_t index) {
    const Table& table = syntax_.tables[index];
    const ValueId value =
        table.initial ? out_.TranslateExpression(*table.initial, table.element, imported_globals_)
                      : out_.Zero(ir::kAny);
    const ValueId before = out_.GrowTable(index, out_.I64(table.least), value);
    out_.TrapUnless(out_.Compare(Op::kEq, before, out_.I64(0)), "table too large");
  }

  void PlaceElements(uint32_t index) {
    const std::optional<Placement>& placement = syntax_.elements[index].placement;
    if (!placement || declarations_.fixed_tables[placement->target]) return;
    const ValueId start =
        Computed(placement->address, syntax_.tables[placement->target].address_type());
    const ValueId count = out_.I64(syntax_.elements[index].size());
    out_.CopyToTable(placement->target, out_.Wide(start), {count, ElementsOf(index)}, out_.I64(0),
                     count);
  }

  // Go writes tens of thousands of segments, so those with known addresses are copied by one call.
  void PlaceData(uint32_t index) {
    const DataSegment& segment = syntax_.data[index];
    if (!segment.placement) return;
    const auto [memory, code] = *segment.placement;
    const ValueId address = out_.Wide(Computed(code, syntax_.memories[memory].address_type()));
    const std::optional<uint64_t> known = out_.BitsOf(address);
    if (!known || memory != pending_memory_) FlushData();
    pending_memory_ = memory;
    if (known) {
      const IngotWasmSegment head{*known, segment.bytes.size()};
      absl::StrAppend(&pending_data_,
                      absl::string_view(reinterpret_cast<const char*>(&head), sizeof(head)),
                      segment.bytes);
      return;
    }
    out_.CallC({.symbol = "ingot_wasm_init_v2"},
               {out_.MemoryAt(memory), address, out_.Static(declarations_.BytesOfData(index)),
                out_.I64(0), out_.I64(segment.bytes.size())});
  }

  void FlushData() {
    if (pending_data_.empty()) return;
    const ValueId segments = out_.Static(declarations_.Bytes(std::exchange(pending_data_, {})));
    out_.CallC({.symbol = "ingot_wasm_init_all_v2"}, {out_.MemoryAt(pending_memory_), segments});
  }

  Declarations& declarations_;
  const Syntax& syntax_ = declarations_.syntax();
  Translator out_;
  size_t imported_globals_ = 0;
  uint32_t pending_memory_ = 0;
  std::string pending_data_;
};

}  // namespace

ir::FunctionId AddInitializer(Declarations& declarations) {
  ir::Function function;
  function.name = "initialize";
  function.is_stub = true;
  function.signature = declarations.SignatureOf({}, {});
  Initializer(declarations, function).Run();
  return declarations.AddFunction(std::move(function));
}

}  // namespace ingot::formats::wasm
