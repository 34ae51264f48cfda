#include "codegen/direct/allocate/moves.h"

namespace ingot::codegen::direct {

MoveSequencer::Traffic* MoveSequencer::TrafficAt(Place place) {
  const size_t index = place.index + (place.form == Place::kSlot ? size_t{kRegisters} : 0);
  return place.form != Place::kConstant && index < places_.size() ? &places_[index] : nullptr;
}

void MoveSequencer::Sequence(absl::Span<const Move> parallel, std::vector<Move>& sequence) {
  const auto is_pending = [&](const Move& move) { return TrafficAt(move.to)->writer != kNone; };
  for (uint32_t index = 0; index < parallel.size(); ++index) {
    const Move& move = parallel[index];
    if (move.to == move.from || move.from.form == Place::kConstant) continue;
    TrafficAt(move.to)->writer = index;
    if (Traffic* source = TrafficAt(move.from)) ++source->readers;
  }
  // Makes the move that writes a place, once nothing reads it, and then those that this frees.
  const auto unwind = [&](Traffic* place) {
    while (place != nullptr && place->readers == 0 && place->writer != kNone) {
      const Move& move = sequence.emplace_back(parallel[std::exchange(place->writer, kNone)]);
      place = TrafficAt(move.from);
      if (place != nullptr) --place->readers;
    }
  };
  for (const Move& move : parallel) unwind(TrafficAt(move.to));

  for (const Move& move : parallel) {
    if (!is_pending(move)) continue;
    const bool is_integer = move.kind == Kind::kInteger;
    const Place scratch = {Place::kRegister,
                           is_integer ? registers_.integer_scratch : registers_.float_scratch};
    sequence.push_back({scratch, move.from, move.kind});
    TrafficAt(move.to)->writer = kNone;
    --TrafficAt(move.from)->readers;
    unwind(TrafficAt(move.from));
    sequence.push_back({move.to, scratch, move.kind});
  }
  for (const Move& move : parallel) {
    if (move.from.form == Place::kConstant) sequence.push_back(move);
  }
}

}  // namespace ingot::codegen::direct
