// Turns one rooted function into LLVM IR: its blocks, calls and roots.
#include <algorithm>
#include <map>
#include <vector>

#include "codegen/llvm/c_calls.h"
#include "codegen/llvm/debug_info.h"
#include "codegen/llvm/heap_emitter.h"
#include "ingot/abi.h"
#include "ingot/traps.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "pipeline/ir/semantics.h"

namespace ingot::codegen {
namespace {

using ir::BlockId;
using ir::Family;
using ir::Op;
using ir::ValueId;
using llvm::BasicBlock;
using llvm::Value;

constexpr char kIsRooted[] = "an operation of a rooted function has a lowering";

// The blocks are in reverse postorder. A reference that is reloaded has several definitions: like
// the heap pointer it is kept in a stack slot, and LLVM builds its SSA form at the end.
class FunctionLowering {
 public:
  FunctionLowering(ModuleLowering& module, ir::FunctionId id)
      : module_(module),
        source_(module.source().functions[id]),
        emitter_(module, *module.FunctionOf(id)),
        heap_(emitter_, Start()),
        values_(source_.values.size(), nullptr),
        homes_(source_.values.size(), nullptr),
        slots_(source_.values.size(), 0),
        blocks_(source_.blocks.size()) {}

  void Run(ir::FunctionId own_id) {
    DebugInfo* const debug_info = module_.debug_info();
    const auto locate = [&](const ir::Instruction& instruction) {
      if (debug_info != nullptr) emitter_.SetCurrentDebugLocation(debug_info->Locate(instruction));
      if (has_inlined_frames_) emitter_.SetInlined(instruction.position.inlined);
    };
    if (debug_info != nullptr) {
      emitter_.SetCurrentDebugLocation(debug_info->StartFunction(own_id, emitter_.function()));
    }
    heap_.SetHeapPointer(emitter_.function().getArg(kHeapPointer));
    Survey();
    blocks_[ir::kEntryBlock].start = emitter_.GetInsertBlock();
    blocks_[ir::kEntryBlock].params = emitter_.ReceiveParams(source_.signature.params);
    for (const BlockId id : source_.blocks.ids()) {
      const ir::Block& block = source_.blocks[id];
      if (blocks_[id].is_twin) continue;
      emitter_.SetInsertPoint(blocks_[id].start);
      if (debug_info != nullptr) debug_info->StartBlock(id);
      for (size_t index = 0; index < block.params.size(); ++index) {
        Define(block.params[index], blocks_[id].params[index]);
      }
      for (const ir::Instruction& instruction : block.instructions) {
        locate(instruction);
        Value* result = Lower(instruction);
        if (instruction.result.valid()) Define(instruction.result, result);
      }
      locate(block.terminator);
      LowerTerminator(block.terminator);
    }
    llvm::DominatorTree dominators(emitter_.function());
    llvm::PromoteMemToReg(stack_slots_, dominators);
  }

 private:
  struct Target {
    BasicBlock* start = nullptr;
    uint32_t edges = 0;  // That lead here. With more than one, the parameters are phis.
    Values params;
    BasicBlock* last_source = nullptr;
    bool is_twin = false;  // It shares the code of an earlier block that traps in the same way.
  };

  // Sets the function's attributes, and gives the heap pointer's slot.
  llvm::AllocaInst* Start() {
    module_.AddDefinitionAttributes(emitter_.function());
    if (module_.source().dynamic_rounding) {
      emitter_.setIsFPConstrained(true);
      emitter_.setDefaultConstrainedExcept(llvm::fp::ebIgnore);
      emitter_.function().addFnAttr(llvm::Attribute::StrictFP);
    }
    if (module_.source().keeps_frames) {
      llvm::MDNode* trace =
          llvm::MDBuilder(module_.context()).createPCSections({{INGOT_TRACE_SECTION, {}}});
      emitter_.function().setMetadata(llvm::LLVMContext::MD_pcsections, trace);
    }
    return NewStackSlot();
  }

  llvm::AllocaInst* NewStackSlot() {
    return stack_slots_.emplace_back(emitter_.CreateAlloca(emitter_.getPtrTy()));
  }

  bool OnlyTraps(const ir::Block& block) const {
    return block.terminator.op == Op::kTrap && block.params.empty() && block.instructions.empty() &&
           source_.values[block.terminator.args[0]].is_global() && module_.debug_info() == nullptr;
  }

  void Survey() {
    for (const ir::Block& block : source_.blocks) {
      for (const ir::Edge& edge : block.terminator.edges) ++blocks_[edge.target].edges;
      ir::ForEachInstruction(block, [&](const ir::Instruction& instruction) {
        has_inlined_frames_ |= instruction.position.inlined != 0;
      });
      for (const ir::Instruction& instruction : block.instructions) {
        if (instruction.op == Op::kRootSpill) {
          slots_[instruction.args[0]] = instruction.root_slot();
        }
        if (instruction.op == Op::kRootReload && homes_[instruction.args[0]] == nullptr) {
          homes_[instruction.args[0]] = NewStackSlot();
        }
      }
    }
    std::map<std::pair<ValueId, uint32_t>, BasicBlock*> traps;
    for (const BlockId id : source_.blocks.ids()) {
      if (id == ir::kEntryBlock) continue;
      Target& target = blocks_[id];
      if (const ir::Block& block = source_.blocks[id]; OnlyTraps(block)) {
        BasicBlock*& shared = traps[{block.terminator.args[0], block.terminator.position.inlined}];
        target.is_twin = shared != nullptr;
        target.start = shared = target.is_twin ? shared : emitter_.NewBlock();
        continue;
      }
      target.start = emitter_.NewBlock();
      if (target.edges == 1) continue;
      for (const ValueId param : source_.blocks[id].params) {
        target.params.push_back(llvm::PHINode::Create(module_.TypeOf(source_.TypeOf(param)),
                                                      target.edges, "", target.start));
      }
    }
  }

  void Define(ValueId id, Value* value) {
    values_[id] = value;
    if (homes_[id] != nullptr) emitter_.CreateStore(value, homes_[id]);
  }

  Value* Use(ValueId id) {
    const ir::Value& value = source_.values[id];
    if (homes_[id] != nullptr) return emitter_.CreateLoad(emitter_.getPtrTy(), homes_[id]);
    if (value.is_variable()) return values_[id];
    if (value.is_global() &&
        module_.source().globals[value.global()].kind == ir::Global::Kind::kValue) {
      return emitter_.Load(value.type, module_.ConstantOf(value), kImmutableClass);
    }
    if (values_[id] == nullptr) values_[id] = module_.ConstantOf(value);
    return values_[id];
  }

  Values Uses(const ir::ValueList& ids) {
    Values values;
    for (const ValueId id : ids) values.push_back(Use(id));
    return values;
  }

  Value* ProfileField() {
    llvm::GlobalVariable* field =
        module_.target().getOrInsertGlobal(kProfileField, emitter_.getPtrTy());
    field->setVisibility(llvm::GlobalValue::HiddenVisibility);
    return field;
  }

  Value* LowerValue(const ir::Instruction& instruction) {
    switch (ir::As<ir::ValueOp>(instruction.op)) {
      using enum ir::ValueOp;
      case kCopy:
        return Use(instruction.args[0]);
      case kSelect: {
        const Values args = Uses(instruction.args);
        return emitter_.CreateSelect(args[0], args[1], args[2]);
      }
      case kKeepAlive:
        return nullptr;
      case kBogus:
      case kLocalGet:
      case kLocalSet:
        break;
    }
    INGOT_UNREACHABLE(kIsRooted);
  }

  Value* LowerForeign(const ir::Instruction& instruction) {
    const auto& foreigns = module_.source().foreigns;
    const Values args = Uses(instruction.args);
    switch (ir::As<ir::ForeignOp>(instruction.op)) {
      using enum ir::ForeignOp;
      case kForeignCall:
        return CallForeign(emitter_, heap_, foreigns[instruction.foreign()], args);
      case kForeignAddress:
        if (foreigns[instruction.foreign()].symbol == kProfileField) return ProfileField();
        return DeclareForeign(module_, foreigns[instruction.foreign()]).getCallee();
      case kPtrAdd:
        return emitter_.CreatePtrAdd(args[0], args[1]);
      case kPtrLoad:
        return emitter_.Load(source_.TypeOf(instruction.result), args[0], std::nullopt, false);
      case kPtrStore:
        if (args[0]->getName() == kProfileField) {
          // A signal handler reads it.
          emitter_.CreateStore(args[1], args[0], /*isVolatile=*/true)
              ->setMetadata(llvm::LLVMContext::MD_tbaa, module_.AliasTag(kContextClass));
        } else {
          emitter_.Store(args[1], args[0], std::nullopt, false);
        }
    }
    return nullptr;
  }

  // Pages that fault follow the memory, for more than any 32-bit address and offset reach. An
  // access is volatile and may touch anything, so that all before it has happened when it faults.
  Value* LowerMemory(const ir::Instruction& instruction) {
    module_.Require(kGuardedMemories);
    const Values args = Uses(instruction.args);
    Value* start = emitter_.CreateZExt(args[1], emitter_.getInt64Ty());
    if (start == args[1]) {
      Value* size = emitter_.Load(ir::kI64, emitter_.Offset(args[0], INGOT_MEMORY_SIZE_OFFSET),
                                  kContextClass);
      start = emitter_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, start, size);
    }
    Value* address = emitter_.Offset(emitter_.CreatePtrAdd(args[0], start), instruction.offset());
    llvm::Instruction* access = nullptr;
    switch (ir::As<ir::MemoryOp>(instruction.op)) {
      case ir::MemoryOp::kMemLoad:
        access = emitter_.CreateAlignedLoad(module_.TypeOf(source_.TypeOf(instruction.result)),
                                            address, llvm::Align(1), /*isVolatile=*/true);
        break;
      case ir::MemoryOp::kMemStore:
        access = emitter_.CreateAlignedStore(args[2], address, llvm::Align(1), /*isVolatile=*/true);
    }
    emitter_.NotePlace(access);
    return access;
  }

  void LowerTrap(Value* message) {
    llvm::CallInst* call = emitter_.CallRuntime("ingot_trap_v2", emitter_.getVoidTy(), {message});
    call->setDoesNotReturn();
    call->addFnAttr(llvm::Attribute::Cold);
    // Merged calls would have one place, and so one list of names.
    if (has_inlined_frames_) call->addFnAttr(llvm::Attribute::NoMerge);
    emitter_.NotePlace(call);
    emitter_.CreateUnreachable();
  }

  void LowerGc(const ir::Instruction& instruction) {
    switch (ir::As<ir::GcOp>(instruction.op)) {
      using enum ir::GcOp;
      case kHeapCollect:
        heap_.EnterRuntime();
        emitter_.CallRuntime("ingot_heap_collect", emitter_.getVoidTy(), {}, true);
        return heap_.LeaveRuntime();
      case kRootSpill: {
        Value* value = Use(instruction.args[0]);
        return emitter_.Store(value, heap_.SlotAddress(instruction.root_slot()), kFrameClass);
      }
      case kRootReload: {
        Value* slot = heap_.SlotAddress(instruction.root_slot());
        return Define(instruction.args[0], emitter_.Load(ir::kRef, slot, kFrameClass));
      }
      case kRootFrame: {
        std::vector<uint32_t> live;
        for (const ValueId root : instruction.args) live.push_back(slots_[root]);
        return heap_.SetLiveSlots(std::move(live));
      }
    }
  }

  // Gives the result, if there is one.
  Value* Lower(const ir::Instruction& instruction) {
    const Op op = instruction.op;
    switch (ir::FamilyOf(op)) {
      case Family::kInteger:
        return EmitInteger(emitter_, ir::As<ir::IntegerOp>(op), Uses(instruction.args));
      case Family::kComparison:
        return EmitComparison(emitter_, ir::As<ir::ComparisonOp>(op), Uses(instruction.args));
      case Family::kFloat:
        return EmitFloat(emitter_, ir::As<ir::FloatOp>(op), Uses(instruction.args));
      case Family::kConversion:
        return EmitConversion(emitter_, ir::As<ir::ConversionOp>(op), Use(instruction.args[0]),
                              module_.TypeOf(source_.TypeOf(instruction.result)));
      case Family::kLanewise:
      case Family::kVector:
        return EmitVector(emitter_, instruction, Uses(instruction.args),
                          module_.TypeOf(source_.TypeOf(instruction.result)));
      case Family::kMemory:
        return LowerMemory(instruction);
      case Family::kValue:
        return LowerValue(instruction);
      case Family::kRecord: {
        INGOT_CHECK(op == Op::kSame, kIsRooted);
        const Values args = Uses(instruction.args);
        Value* left = emitter_.BitsOf(args[0]);
        return emitter_.CreateICmpEQ(left, emitter_.BitsOf(args[1]));
      }
      case Family::kFunction:
        INGOT_CHECK(op == Op::kCode, kIsRooted);
        return module_.FunctionOf(instruction.function());
      case Family::kForeign:
        return LowerForeign(instruction);
      case Family::kMarker:
        return nullptr;
      case Family::kObject:
        return heap_.EmitObjectOperation(instruction, source_, Uses(instruction.args));
      case Family::kGc:
        LowerGc(instruction);
        return nullptr;
      case Family::kSequence:
      case Family::kAny:
      case Family::kWeak:
      case Family::kStack:
      case Family::kTerminator:
        break;
    }
    INGOT_UNREACHABLE(kIsRooted);
  }

  // Records that the current block branches along an edge, and gives the block to branch to.
  BasicBlock* Follow(const ir::Edge& edge, Values values = {}) {
    values.append(Uses(edge.args));
    Target& target = blocks_[edge.target];
    if (target.edges == 1) {
      target.params = std::move(values);
      return target.start;
    }
    if (values.empty()) return target.start;
    BasicBlock* from = emitter_.GetInsertBlock();
    // A phi has one value for each predecessor, so a second edge needs a block of its own.
    const bool is_second = std::exchange(target.last_source, from) == from;
    if (is_second) {
      from = emitter_.NewBlock();
      llvm::BranchInst::Create(target.start, from);
    }
    for (size_t index = 0; index < values.size(); ++index) {
      llvm::cast<llvm::PHINode>(target.params[index])->addIncoming(values[index], from);
    }
    return is_second ? from : target.start;
  }

  llvm::MDNode* Weights(llvm::ArrayRef<uint32_t> weights) {
    // A branch that a profile never saw run has only weights of 1.
    if (std::ranges::min(weights) == 0 || std::ranges::max(weights) == 1) return nullptr;
    return llvm::MDBuilder(module_.context()).createBranchWeights(weights);
  }

  // The first edge gets the result, if there is one. The second is rare.
  void BranchUnless(Checked checked, const ir::Terminator& terminator) {
    const Values produced = checked.result != nullptr ? Values{checked.result} : Values();
    BasicBlock* usual = Follow(terminator.edges[0], produced);
    BasicBlock* rare = Follow(terminator.edges[1]);
    emitter_.CreateCondBr(checked.overflows, rare, usual, emitter_.RarelyTaken());
  }

  void LowerSwitch(const ir::Terminator& terminator, Value* key) {
    llvm::SmallVector<BasicBlock*, 4> targets;
    llvm::SmallVector<uint32_t, 4> weights;
    // Equal edges share one block, or a wide switch would make a phi as wide.
    std::map<std::pair<ir::BlockId, ir::ValueList>, std::pair<size_t, BasicBlock*>> shared;
    for (const ir::Edge& edge : terminator.edges) ++shared[{edge.target, edge.args}].first;
    for (const ir::Edge& edge : terminator.edges) {
      auto& [count, block] = shared[{edge.target, edge.args}];
      if (count > 1) blocks_[edge.target].last_source = emitter_.GetInsertBlock();
      if (block == nullptr) block = Follow(edge);
      targets.push_back(block);
      weights.push_back(edge.weight);
    }
    const auto constant = [&](size_t index) {
      return emitter_.getIntN(key->getType()->getIntegerBitWidth(), terminator.cases[index]);
    };
    if (targets.size() == 2) {
      const bool is_truth = key->getType()->isIntegerTy(1) && terminator.cases[0] == 1;
      emitter_.CreateCondBr(is_truth ? key : emitter_.CreateICmpEQ(key, constant(0)), targets[0],
                            targets[1], Weights(weights));
      return;
    }
    // LLVM's default comes first.
    std::rotate(weights.begin(), weights.end() - 1, weights.end());
    llvm::SwitchInst* choice = emitter_.CreateSwitch(
        key, targets.back(), targets.size() - 1, targets.size() > 1 ? Weights(weights) : nullptr);
    for (size_t index = 0; index + 1 < targets.size(); ++index) {
      choice->addCase(constant(index), targets[index]);
    }
  }

  // One block that passes an exception on serves all calls.
  BasicBlock* Propagate() {
    if (propagate_ == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard guard(emitter_);
      propagate_ = emitter_.NewBlock();
      emitter_.SetInsertPoint(propagate_);
      emitter_.ReturnRaised();
    }
    return propagate_;
  }

  void LowerCall(const ir::Terminator& terminator, Value* code, llvm::ArrayRef<Value*> args) {
    const ir::Signature& callee = ir::CalleeSignature(module_.source(), source_, terminator);
    Value* shadow = heap_.PushFrame();
    llvm::CallInst* call = emitter_.CallIngot(code, heap_.HeapPointer(), shadow, args);
    if (ir::IsTailCall(terminator.op)) {
      call->setTailCallKind(llvm::CallInst::TCK_MustTail);
      emitter_.CreateRet(call);
      return;
    }
    emitter_.NotePlace(call);
    Value* heap = emitter_.CreateExtractValue(call, kHeapPointer);
    BasicBlock* handler = terminator.edges.size() > 1 ? emitter_.NewBlock() : nullptr;
    if (callee.raises || handler != nullptr) {
      const bool can_do_both = callee.raises && callee.returns;
      Value* raised = can_do_both ? emitter_.CreateIsNull(heap) : emitter_.getInt1(callee.raises);
      llvm::MDNode* weights =
          handler != nullptr ? Weights({terminator.edges[1].weight, terminator.edges[0].weight})
                             : nullptr;
      emitter_.BranchRarely(raised, handler != nullptr ? handler : Propagate(), weights);
    }
    heap_.SetHeapPointer(heap);
    emitter_.CreateBr(Follow(terminator.edges[0], emitter_.ReceiveResults(call, callee.results)));
    if (handler == nullptr) return;
    emitter_.SetInsertPoint(handler);
    heap_.LeaveRuntime();
    emitter_.CreateBr(Follow(terminator.edges[1], emitter_.ReceiveRaised(callee.raised)));
  }

  void LowerTerminator(const ir::Terminator& terminator) {
    namespace intrinsic = llvm::Intrinsic;
    const Values args = Uses(terminator.args);
    const auto check = [&](intrinsic::ID id) {
      BranchUnless(EmitChecked(emitter_, id, args), terminator);
    };
    switch (ir::As<ir::TerminatorOp>(terminator.op)) {
      using enum ir::TerminatorOp;
      case kJump:
        emitter_.CreateBr(Follow(terminator.edges[0]));
        return;
      case kSwitch:
        return LowerSwitch(terminator, args[0]);
      case kReturn:
        return emitter_.Return(heap_.HeapPointer(), args);
      case kRaise:
        emitter_.StoreRaised(heap_.HeapPointer(), args);
        emitter_.CreateBr(Propagate());
        return;
      case kUnreachable:
        emitter_.CreateUnreachable();
        return;
      case kTrap:
        return LowerTrap(args[0]);
      case kCall:
      case kTailCall:
        return LowerCall(terminator, module_.FunctionOf(terminator.function()), args);
      case kCallIndirect:
      case kTailCallIndirect:
        return LowerCall(terminator, args[0], llvm::ArrayRef(args).drop_front());
        // clang-format off
      case kSAddChecked: return check(intrinsic::sadd_with_overflow);
      case kSSubChecked: return check(intrinsic::ssub_with_overflow);
      case kSMulChecked: return check(intrinsic::smul_with_overflow);
      case kUAddChecked: return check(intrinsic::uadd_with_overflow);
      case kUSubChecked: return check(intrinsic::usub_with_overflow);
      case kUMulChecked: return check(intrinsic::umul_with_overflow);
      // clang-format on
      case kSDivChecked:
        return BranchUnless(EmitCheckedDivision(emitter_, args[0], args[1]), terminator);
      case kHeapCheck: {
        Value* heap = heap_.HeapPointer();
        Value* is_full = emitter_.CreateICmpUGT(heap, emitter_.LoadHeapLimit());
        return BranchUnless({.result = nullptr, .overflows = is_full}, terminator);
      }
      case kAnyCast:
        INGOT_UNREACHABLE(kIsRooted);
    }
  }

  ModuleLowering& module_;
  const ir::Function& source_;
  Emitter emitter_;
  std::vector<llvm::AllocaInst*> stack_slots_;
  HeapEmitter heap_;
  ir::IdVector<ValueId, Value*> values_;
  ir::IdVector<ValueId, llvm::AllocaInst*> homes_;
  ir::IdVector<ValueId, uint32_t> slots_;  // In the shadow stack.
  ir::IdVector<BlockId, Target> blocks_;
  BasicBlock* propagate_ = nullptr;
  bool has_inlined_frames_ = false;
};

}  // namespace

void LowerFunction(ModuleLowering& module, ir::FunctionId id) {
  FunctionLowering(module, id).Run(id);
}

}  // namespace ingot::codegen
