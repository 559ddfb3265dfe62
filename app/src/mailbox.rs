//! What the demo's SMTP server has received.

use std::{collections::VecDeque, sync::Arc};

use countersign_domain::Timestamp;
use parking_lot::Mutex;

const MOST_KEPT: usize = 50;

pub struct CapturedMail {
    pub at: Timestamp,
    pub recipients: Vec<String>,
    pub data: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<VecDeque<Arc<CapturedMail>>>>);

impl Mailbox {
    pub fn deliver(&self, mail: CapturedMail) {
        let mut mails = self.0.lock();
        mails.push_front(Arc::new(mail));
        mails.truncate(MOST_KEPT);
    }

    pub(crate) fn newest_first(&self) -> Vec<Arc<CapturedMail>> {
        self.0.lock().iter().cloned().collect()
    }
}
