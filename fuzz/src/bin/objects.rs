//! Manifests, exports and operation logs, as `quotasim apply` takes them.

#![no_main]

use quotasim::Result;
use quotasim::engine::{Preview, Request};
use quotasim_fuzz::{LIMITS, accept, write};

libfuzzer_sys::fuzz_target!(|data: &[u8]| accept(apply(data)));

fn apply(data: &[u8]) -> Result<()> {
    let requests = Request::read_all(&write("objects", data), "default")?;
    let mut preview = Preview::new(requests.iter(), Vec::new())?.within(LIMITS);
    for request in &requests {
        preview.submit(request);
        preview.settle()?;
    }
    _ = (preview.quotas(), preview.pods(), preview.shortages(), preview.notes());
    for manifest in requests.iter().filter_map(Request::manifest) {
        _ = (preview.explain(manifest), preview.disagreements(manifest));
    }
    Ok(())
}
