//! A body that is handed over in slices.
//!
//! hyper sends a small message more cheaply if it copies the body behind the head than if it writes
//! the two side by side. But a connection keeps the room that such a copy took.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};

const SLICE_BYTES: usize = 64 * 1024;

pub struct Sliced<B> {
    body: B,
    rest: Bytes,
}

impl<B> Sliced<B> {
    pub fn new(body: B) -> Self {
        Self { body, rest: Bytes::new() }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Sliced<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Self { body, rest } = self.get_mut();
        if rest.is_empty() {
            let Some(frame) = ready!(Pin::new(body).poll_frame(context)?) else {
                return Poll::Ready(None);
            };
            match frame.into_data() {
                Ok(data) => *rest = data,
                Err(trailers) => return Poll::Ready(Some(Ok(trailers))),
            }
        }
        Poll::Ready(Some(Ok(Frame::data(rest.split_to(rest.len().min(SLICE_BYTES))))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint() + SizeHint::with_exact(self.rest.len() as u64)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use http_body_util::{BodyExt, Full};

    use super::*;

    #[test]
    fn the_slices_are_short_and_make_up_the_body() {
        for length in [0, 1, SLICE_BYTES, SLICE_BYTES + 1, 3 * SLICE_BYTES - 1] {
            let whole = Vec::from_iter((0..251).cycle().take(length));
            let (mut body, mut sent) = (Sliced::new(Full::from(whole.clone())), Vec::new());
            while !body.is_end_stream() {
                assert_eq!(body.size_hint().exact(), Some((length - sent.len()) as u64));
                let frame = body.frame().now_or_never().flatten().unwrap();
                let slice = frame.unwrap().into_data().unwrap();
                assert!(slice.len() <= SLICE_BYTES);
                sent.extend(slice);
            }
            assert_eq!(sent, whole);
        }
    }
}
