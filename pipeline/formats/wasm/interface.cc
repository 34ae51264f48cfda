#include "pipeline/formats/wasm/interface.h"

#include <map>

#include "ingot/wasm.h"
#include "pipeline/formats/wasm/description.h"
#include "pipeline/formats/wasm/symbols.h"
#include "pipeline/formats/wasm/writer.h"

namespace ingot::formats::wasm {
namespace {

using ir::FunctionId;
using ir::Value;

constexpr auto kCollects = ir::Foreign::Kind::kCollects;

ir::Function NewStub(std::string name, ir::Signature signature) {
  ir::Function stub;
  stub.name = std::move(name);
  stub.signature = std::move(signature);
  stub.is_stub = true;
  return stub;
}

TypeId OnlyResult(const ir::Signature& signature) {
  return signature.results.empty() ? TypeId() : signature.results[0];
}

void CallCAndReturn(Writer& out, ir::Foreign foreign, ValueList args, TypeId result) {
  const ValueId given = out.CallC(std::move(foreign), std::move(args), result);
  out.Terminate(Op::kReturn, given.valid() ? ValueList{given} : ValueList());
}

ValueId AddressOf(Writer& out, ir::ForeignId foreign) {
  return out.Emit(Op::kForeignAddress, ir::kPtr, {}, {foreign.index});
}

ir::Foreign ModulePrototype(std::string symbol) {
  return {.symbol = std::move(symbol), .params = {{ir::kI32}, {ir::kPtr}}, .kind = kCollects};
}

// Reads and writes an array of IngotWasmValue.
class HostValues {
 public:
  HostValues(Writer& out, ValueId first) : out_(out), first_(first) {}

  ValueId Read(TypeId type) {
    const ValueId address = Next();
    if (type == ir::kAny) return out_.CallC({.symbol = "ingot_wasm_read_ref_v2"}, {address}, type);
    if (type != ir::kV128) return out_.Emit(Op::kPtrLoad, type, {address});
    const ValueId low = out_.Emit(Op::kPtrLoad, ir::kI64, {address});
    return out_.Emit(Op::kVecMake, type,
                     {low, out_.Emit(Op::kPtrLoad, ir::kI64, {Half(address, 1)})});
  }

  void Write(ValueId value) {
    const ValueId address = Next();
    const TypeId type = out_.TypeOf(value);
    if (type == ir::kAny)
      return void(out_.CallC({.symbol = "ingot_wasm_write_ref_v2"}, {address, value}));
    if (type != ir::kV128) return void(out_.Emit(Op::kPtrStore, TypeId(), {address, value}));
    for (const uint32_t half : {0, 1}) {
      out_.Emit(Op::kPtrStore, TypeId(),
                {Half(address, half), out_.Emit(Op::kVecExtract, ir::kI64, {value}, {half})});
    }
  }

 private:
  ValueId Next() {
    return out_.Binary(Op::kPtrAdd, first_, out_.I64(sizeof(IngotWasmValue) * used_++));
  }
  ValueId Half(ValueId address, size_t half) {
    return out_.Binary(Op::kPtrAdd, address, out_.I64(half * ir::kWordBytes));
  }

  Writer& out_;
  const ValueId first_;
  size_t used_ = 0;
};

class Interface {
 public:
  explicit Interface(Declarations& declarations) : declarations_(declarations) {}

  void Run(FunctionId initializer, absl::string_view library_name) {
    const Link* exported_memory = syntax_.FindExport("memory", INGOT_WASM_MEMORY);
    wasi_memory_ = exported_memory != nullptr ? exported_memory->index : 0;
    for (const Link& import : syntax_.imports) AddImport(import);
    const std::string symbol = ModuleSymbol(library_name);
    AddDispatcher(initializer, symbol);
    if (!library_name.empty()) return;
    ir::Function main = NewStub("main", {.results = {ir::kI32}});
    Writer out(declarations_, main);
    const ValueId own = AddressOf(out, declarations_.Foreign(ModulePrototype(symbol)));
    CallCAndReturn(out, {.symbol = "ingot_wasm_main_v2", .kind = kCollects}, {own}, ir::kI32);
    module_.entry = declarations_.AddFunction(std::move(main));
  }

 private:
  void AddImport(const Link& import) {
    if (IsWasi(import)) return AddWasiCall(import);
    const uint32_t slot = *declarations_.SlotOf(syntax_.ItemOf(import));
    const std::string& symbol = import.host_symbol;
    // What stands for the import if C provides it.
    Value from_c = declarations_.Null();
    if (import.kind == INGOT_WASM_GLOBAL)
      from_c = declarations_.Wrap(declarations_.CellOfGlobal(import.index));
    if (import.kind == INGOT_WASM_FUNCTION) {
      AddLinkedCall(import.index);
      if (!symbol.empty()) from_c = AddHostCall(import.index, symbol);
    }
    module_.globals[declarations_.imported_objects().global()].args[slot] = from_c;
  }

  void AddWasiCall(const Link& import) {
    const std::string symbol = WasiSymbol(syntax_, import);
    ir::Function& function = module_.functions[FunctionId(import.index)];
    function.is_stub = true;
    Writer out(declarations_, function);
    ValueList args = out.ParamsOf(ir::kEntryBlock);
    args.insert(args.begin(), out.MemoryAt(wasi_memory_));
    CallCAndReturn(out, {.symbol = symbol}, std::move(args), OnlyResult(function.signature));
  }

  void AddLinkedCall(uint32_t index) {
    ir::Function& function = module_.functions[FunctionId(index)];
    function.is_stub = true;
    Writer out(declarations_, function);
    const ValueId object =
        out.Assume(out.FunctionAt(index), declarations_.TypeOf(syntax_.functions[index].type));
    out.TailCall({.object = object}, out.ParamsOf(ir::kEntryBlock));
  }

  Value AddHostCall(uint32_t index, const std::string& symbol) {
    const ir::Function& imported = module_.functions[FunctionId(index)];
    ir::Function stub = NewStub(imported.name + ".in_c", imported.signature);
    Writer out(declarations_, stub);
    CallCAndReturn(out, {.symbol = symbol, .kind = kCollects, .is_weak = true},
                   out.ParamsOf(ir::kEntryBlock), OnlyResult(stub.signature));
    return declarations_.Reference(syntax_.functions[index].type,
                                   declarations_.AddFunction(std::move(stub)));
  }

  // The runtime takes what an import passes on, and memories, from elsewhere.
  Value ObjectOf(const Link& link) {
    if (declarations_.SlotOf(syntax_.ItemOf(link)) || link.kind == INGOT_WASM_MEMORY)
      return declarations_.Null();
    if (link.kind == INGOT_WASM_FUNCTION) return *declarations_.ReferenceToFunction(link.index);
    if (link.kind == INGOT_WASM_TAG) return declarations_.IdentityOfTag(link.index);
    return declarations_.Wrap(link.kind == INGOT_WASM_TABLE
                                  ? declarations_.RecordOfTable(link.index)
                                  : declarations_.CellOfGlobal(link.index));
  }

  // The type of an export's object, if C can call or read it.
  TypeId AdaptedType(const Link& link) {
    if (link.kind == INGOT_WASM_FUNCTION)
      return declarations_.TypeOf(syntax_.functions[link.index].type);
    if (link.kind != INGOT_WASM_GLOBAL) return {};
    return declarations_.SharedCellOf(Lower(syntax_.globals[link.index].type));
  }

  void WriteAdapter(Writer& out, TypeId type, BlockId uncaught) {
    HostValues values(out, out.Param(ir::kEntryBlock, 1));
    const ValueId object = out.Assume(values.Read(ir::kAny), type);
    const ir::Type content = module_.types[module_.types[type].fields[0].type];
    if (!content.HasSignature()) return values.Write(out.Get(object, 0));
    ValueList args;
    for (const TypeId param : content.signature.params) args.push_back(values.Read(param));
    for (const ValueId result : out.Call({.object = object}, std::move(args), uncaught))
      values.Write(result);
  }

  void WriteDescription(Writer& out, const std::vector<OfferedExport>& exports) {
    const std::vector<Link>& imports = declarations_.linked_imports();
    const ValueId providers = out.Static(declarations_.Add(
        "providers", {.type = module_.types.Sequence({{ir::kPtr, true}}),
                      .kind = ir::Global::Kind::kSequence,
                      .args = std::vector(2 * imports.size(), declarations_.Zero(ir::kPtr))}));
    const auto provide = [&](size_t place, ir::Foreign foreign) {
      foreign.is_weak = true;
      if (!foreign.symbol.empty())
        out.SetElement(providers, out.I64(place), AddressOf(out, declarations_.Foreign(foreign)));
    };
    for (size_t slot = 0; slot < imports.size(); ++slot) {
      provide(2 * slot, ModulePrototype(LibrarySymbol(imports[slot].module)));
      provide(2 * slot + 1, {.symbol = imports[slot].host_symbol, .kind = kCollects});
    }
    std::vector<Value> objects;
    for (const OfferedExport& each : exports) objects.push_back(ObjectOf(each.link));
    out.CallC({.symbol = "ingot_wasm_describe_v2"},
              {out.Param(ir::kEntryBlock, 1),
               out.Static(declarations_.Bytes(Describe(declarations_, exports))), providers,
               out.Static(declarations_.memories()), out.Static(declarations_.imported_objects()),
               out.Static(declarations_.References(std::move(objects), /*is_mutable=*/false))});
  }

  void AddDispatcher(FunctionId initializer, const std::string& symbol) {
    ir::Function dispatcher = NewStub("dispatch", {.params = {ir::kI32, ir::kPtr}});
    dispatcher.c_name = symbol;
    Writer out(declarations_, dispatcher);
    const BlockId start = out.block();
    const BlockId uncaught = out.AddBlock({ir::kAny});
    out.SetBlock(uncaught);
    out.Jump(out.TrapBlock("uncaught exception"));

    std::map<uint64_t, BlockId> arms;
    const auto serve = [&](uint32_t request, absl::FunctionRef<void()> write) {
      out.SetBlock(arms[request] = out.AddBlock());
      write();
      out.Terminate(Op::kReturn);
    };
    std::vector<OfferedExport> exports = OfferedExports(declarations_);
    std::map<TypeId, uint32_t> requests;
    for (OfferedExport& each : exports) {
      const TypeId type = AdaptedType(each.link);
      if (!type.valid()) continue;
      const auto [entry, is_new] =
          requests.try_emplace(type, INGOT_WASM_FIRST_ADAPTER + requests.size());
      each.request = entry->second;
      if (is_new) serve(each.request, [&] { WriteAdapter(out, type, uncaught); });
    }
    serve(INGOT_WASM_DESCRIBE, [&] { WriteDescription(out, exports); });
    serve(INGOT_WASM_INITIALIZE, [&] { out.Call({.function = initializer}, {}, uncaught); });

    out.SetBlock(start);
    ir::Terminator& choice = out.Terminate(Op::kSwitch, {out.Param(ir::kEntryBlock, 0)});
    for (const auto& [request, arm] : arms) {
      choice.cases.push_back(request);
      choice.edges.push_back({arm});
    }
    choice.cases.pop_back();
    ir::RemoveUnreachableBlocks(dispatcher);
    declarations_.AddFunction(std::move(dispatcher));
  }

  Declarations& declarations_;
  const Syntax& syntax_ = declarations_.syntax();
  ir::Module& module_ = declarations_.module();
  uint32_t wasi_memory_ = 0;
};

}  // namespace

void AddInterface(Declarations& declarations, FunctionId initializer,
                  absl::string_view library_name) {
  Interface(declarations).Run(initializer, library_name);
}

}  // namespace ingot::formats::wasm
