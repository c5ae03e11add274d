//! Any reply gives the same for any chunking. If that is a response, it can go into any next request.
#![no_main]

mod common;

use std::collections::HashSet;

use common::{APIS, profile, request};
use ripieno::wire::{Head, Reader};
use ripieno::{Item, ItemKind};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, chunk_size, body @ ..] = input else { return };
    let (api, is_error) = (APIS[usize::from(choice % 3)], *choice >= 240);
    let read = |chunk_size| {
        let retry_after = String::from_utf8_lossy(&body[..body.len().min(40)]).into();
        let head = Head {
            status: if is_error { 429 } else { 200 },
            headers: vec![("retry-after".into(), retry_after)],
        };
        let (mut reader, mut deltas) = (Reader::new(&profile(api, ""), head, 0), Vec::new());
        let pushed = body
            .chunks(chunk_size)
            .try_for_each(|chunk| reader.push(chunk, &mut |kind, text| deltas.push((kind, text.to_owned()))));
        (pushed.and_then(|()| reader.finish()), deltas)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(usize::from(*chunk_size) + 1), whole);
    assert!(whole.1.iter().all(|delta| !delta.1.is_empty()));
    let Ok(response) = whole.0 else { return };

    let (mut items, mut ids) = (response.items.clone(), HashSet::new());
    for id in response.items.iter().filter_map(|item| item.call_id.as_ref()) {
        assert!(!id.is_empty() && ids.insert(id.decode()));
        items.push(Item { call_id: Some(id.clone()), ..Item::new(ItemKind::ToolOutput, "ok") });
    }
    for api in APIS {
        request(profile(api, ["", "mistral", "gemini", "deepseek"][usize::from(chunk_size % 4)]), &items);
    }
});
