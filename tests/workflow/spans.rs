//! The `tracing` feature.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::child::isolated;
use crate::kernels::scale;
use crate::support::on_gpu;

/// Each span's name and fields.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "accel"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut all = self.0.lock().unwrap();
        all.push(span.metadata().name().to_owned());
        let id = Id::from_u64(all.len() as u64);
        drop(all);
        self.record(&id, &Record::new(span.values()));
        id
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let own = &mut self.0.lock().unwrap()[id.into_u64() as usize - 1];
        values
            .record(&mut |field: &Field, value: &dyn Debug| *own += &format!(" {field}={value:?}"));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn launches_and_transfers_are_spans() {
    isolated(&[], || {
        let spans = Spans::default();
        tracing::subscriber::set_global_default(spans.clone()).unwrap();
        on_gpu("scale", || scale(&mut [1.0; 8], &[2.0; 8]));
        let expected = [
            r#"launch function="scale" file="tests/workflow/kernels.rs" line=5 ran="gpu""#,
            r#"upload function="scale" bytes=32"#,
            r#"upload function="scale" bytes=32"#,
            r#"download function="scale" bytes=32"#,
        ];
        assert_eq!(*spans.0.lock().unwrap(), expected);
    });
}
