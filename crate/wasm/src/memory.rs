//! The module's heap.

use std::arch::wasm32::memory_size;
use std::cell::Cell;

use talc::wasm::{WasmDynamicTalc, new_wasm_dynamic_allocator};

#[global_allocator]
static ALLOCATOR: WasmDynamicTalc = new_wasm_dynamic_allocator();

const PAGE_BYTES: usize = 64 << 10;

thread_local! {
    /// A session that stays under this many pages never grows ahead.
    static KNOWN_PAGES: Cell<usize> = const { Cell::new(8) };
}

/// If the memory has grown, grows it by a sixth more. The allocator would ask for a page at a time, and
/// each request costs the host a system call, new views, and a step toward a garbage collection.
#[inline(always)]
pub fn grow_ahead() {
    if memory_size::<0>() > KNOWN_PAGES.get() {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(memory_size::<0>() / 6 * PAGE_BYTES)));
        KNOWN_PAGES.set(memory_size::<0>());
    }
}
