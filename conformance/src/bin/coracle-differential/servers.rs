//! The servers of one run.

use coracle_conformance::Client;

pub struct Servers {
    /// The reference, and the server under test.
    pub compared: [Client; 2],
    /// Set if the two share their store with this one, and only it is to change that.
    pub writer: Option<Client>,
}

impl Servers {
    /// Those that must each be sent an object for both compared servers to have it.
    pub fn storing(&self) -> &[Client] {
        self.writer.as_ref().map_or(&self.compared[..], std::slice::from_ref)
    }
}
