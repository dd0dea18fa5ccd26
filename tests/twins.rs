//! A caller gets the same answers from two worlds that differ only outside its view.
