// Requests that share one context, and do not fit it together, take turns.
//
// Before each batch the oldest requests are given the cells that they need. One for which there is no
// room waits, with its cells moved to the host's memory, and goes on from there when an older one ends.

#pragma once

#include "llama.h"
#include "server-task.h"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

// Called from tools/server/server-context.cpp
struct hook_turn {
    bool is_waiting = false;
    std::vector<uint8_t> cells, draft_cells; // while they are out of the context
};

namespace hooks {

inline std::vector<uint8_t> copy_of_cells(llama_context * context, llama_seq_id sequence) {
    std::vector<uint8_t> cells(context ? llama_state_seq_get_size(context, sequence) : 0);
    if (context && llama_state_seq_get_data(context, cells.data(), cells.size(), sequence) != cells.size()) {
        throw std::runtime_error("the request could not be put aside for its turn");
    }
    return cells;
}

inline void put_back(llama_context * context, llama_seq_id sequence, const std::vector<uint8_t> & cells) {
    if (context && llama_state_seq_set_data(context, cells.data(), cells.size(), sequence) == 0) {
        throw std::runtime_error("the request could not go on after waiting for its turn");
    }
}

// The cells that a slot holds once its prompt is read, or its next tokens are. Until it starts, it
// holds those of an earlier request.
template <class Slot> int cells_needed(const Slot & slot, int drafted) {
    const bool waits_for_parent = slot.state == decltype(slot.state)::SLOT_STATE_WAIT_OTHER;
    const bool reads_prompt = slot.state != decltype(slot.state)::SLOT_STATE_GENERATING;
    return waits_for_parent ? 0
                            : std::max(slot.prompt.n_tokens(), reads_prompt ? slot.task->n_tokens() : 0) + 1 + drafted;
}

template <class Slot> void put_aside(Slot & slot) {
    if (slot.state == decltype(slot.state)::SLOT_STATE_STARTED) {
        return slot.prompt_clear(); // it holds only an earlier request's cells
    }
    slot.turn.cells = copy_of_cells(slot.ctx_tgt, slot.id);
    slot.turn.draft_cells = copy_of_cells(slot.ctx_dft, slot.id);
    slot.mem.seq_rm(slot.id, -1, -1);
}

} // namespace hooks

// Sets each slot's `turn`. `drafted` is the longest draft, and `clear_idle` frees one idle slot's cells.
// Called from tools/server/server-context.cpp
template <class Slot, class ClearIdle>
void hook_take_turns(std::vector<Slot> & slots, const llama_context * context, int drafted, ClearIdle clear_idle) {
    if (llama_model_is_recurrent(llama_get_model(context))) {
        return;
    }
    std::vector<Slot *> queue;
    for (Slot & slot : slots) {
        if (slot.is_processing() &&
            (slot.task->type == SERVER_TASK_TYPE_COMPLETION || slot.task->type == SERVER_TASK_TYPE_INFILL)) {
            queue.push_back(&slot);
        }
    }
    std::sort(queue.begin(), queue.end(), [](const Slot * a, const Slot * b) { return a->task->id < b->task->id; });

    const int all = llama_n_ctx(context);
    int room = all;
    for (Slot * slot : queue) {
        if (slot->state == decltype(slot->state)::SLOT_STATE_WAIT_OTHER && slot->prompt.n_tokens() > 0) {
            slot->prompt_clear(); // it will get its parent's cells
        }
        // One that is too long by itself goes on, to be told so.
        const bool is_too_long =
            slot->state == decltype(slot->state)::SLOT_STATE_STARTED && slot->task->n_tokens() >= slot->n_ctx;
        const int needed = is_too_long ? 0 : hooks::cells_needed(*slot, drafted);
        const bool waits = needed > std::max(room, 0) && room < all;
        room -= waits ? 0 : needed;
        if (waits && !slot->turn.is_waiting) {
            hooks::put_aside(*slot);
        }
        slot->turn.is_waiting = waits;
    }
    for (Slot * slot : queue) {
        if (!slot->turn.is_waiting && !slot->turn.cells.empty()) {
            while (clear_idle()) {
            }
            hooks::put_back(slot->ctx_tgt, slot->id, slot->turn.cells);
            hooks::put_back(slot->ctx_dft, slot->id, slot->turn.draft_cells);
            slot->turn = {};
        }
    }
}

// Choices share a prompt by taking their slots at once. More than there are slots queue as requests do.
// Called from tools/server/server-context.cpp
inline void hook_queue_extra_choices(std::vector<server_task> & tasks, int n_slots) {
    if ((int) tasks.back().child_tasks.size() >= n_slots) {
        for (server_task & choice : std::exchange(tasks.back().child_tasks, {})) {
            choice.id_parent = -1;
            tasks.push_back(std::move(choice));
        }
    }
}
