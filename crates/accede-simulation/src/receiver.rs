//! Receivers behind a network, which count what they really do.

use std::collections::HashMap;
use std::time::Duration;

use accede_core::Result;
use accede_core::action::Action;
use accede_engine::adapters::{Answer, Lookup, Outside, Request};
use jiff::Timestamp;
use serde_json::Value;

use crate::world::{World, lock};

pub struct Packet {
    key: String,
    /// How long its receiver remembers a key.
    memory: Option<Duration>,
    /// When it arrives, unless it does so sooner.
    due: Option<Timestamp>,
}

#[derive(Default)]
pub struct Receivers {
    /// The key of each action that was carried out, in order.
    pub performed: Vec<String>,
    pub late: Vec<Packet>,
    remembered: HashMap<String, Timestamp>,
}

/// What receivers know a reversal by, given the key of its original.
pub fn reversal_key(key: &str) -> String {
    format!("{key}-undo")
}

impl Receivers {
    /// Says whether the request was new to the receiver.
    fn receive(&mut self, packet: Packet, now: Timestamp) -> bool {
        let is_new = self.remembered.get(&packet.key).is_none_or(|&until| until <= now);
        if is_new {
            self.remembered.insert(packet.key.clone(), now + packet.memory.unwrap_or_default());
            self.performed.push(packet.key);
        }
        is_new
    }

    /// Takes in all that was due to arrive by now.
    fn catch_up(&mut self, now: Timestamp) {
        self.late.sort_by_key(|packet| packet.due);
        let due: Vec<_> =
            self.late.extract_if(.., |packet| packet.due.is_some_and(|due| due <= now)).collect();
        for packet in due {
            let arrival = packet.due.unwrap_or(now);
            self.receive(packet, arrival);
        }
    }
}

impl World<'_> {
    pub fn deliver_request(&self) {
        let mut receivers = lock(&self.receivers);
        receivers.catch_up(self.now());
        if !receivers.late.is_empty() {
            let index = self.below(receivers.late.len());
            let packet = receivers.late.remove(index);
            receivers.receive(packet, self.now());
            self.mark("a request arrived late");
        }
    }

    /// Whether it has happened, or `None` while a request for it is under way.
    pub fn truth(&self, key: &str) -> Option<bool> {
        let mut receivers = lock(&self.receivers);
        receivers.catch_up(self.now());
        let is_under_way = receivers.late.iter().any(|packet| packet.key == key);
        (!is_under_way).then(|| receivers.performed.iter().any(|performed| performed == key))
    }

    fn transmit(&self, action: &Action, request: &Request) -> Answer {
        // A task's later effects must often fail, or nothing would be taken back.
        let is_later = request.effect != "keyed" && request.result.is_none();
        if self.goes_wrong(if is_later { 30 } else { 8 }) {
            return Answer::Refused("no".to_owned());
        } else if self.goes_wrong(10) {
            return Answer::NotSent { reason: "busy".to_owned(), retry_after: Some(Duration::from_secs(2)) };
        } else if self.goes_wrong(if is_later { self.losses } else { 10 }) {
            return Answer::unknown("the request was lost");
        }
        let key = if request.result.is_some() { reversal_key(request.key) } else { request.key.to_owned() };
        let (memory, now) = (action.deduplicates_for(), self.now());
        let can_be_asked = request.result.is_none() && request.effect.ends_with("asked");
        let flight = memory.map(|_| request.timeout).or(can_be_asked.then_some(request.timeout * 2));
        let packet = Packet { key, memory, due: flight.map(|flight| now + flight) };
        let mut receivers = lock(&self.receivers);
        receivers.catch_up(now);
        if self.goes_wrong(25) {
            receivers.late.push(packet);
            return Answer::unknown("it timed out");
        }
        if !receivers.receive(packet, now) {
            self.mark("a receiver deduplicated a repeat");
        }
        if self.goes_wrong(15) { Answer::unknown("the reply was lost") } else { Answer::Done(Value::Null) }
    }
}

impl Outside for World<'_> {
    /// A sender that pauses before its request leaves is, to everyone else, a request that arrives late.
    fn send(&self, action: &Action, request: &Request) -> Answer {
        let answer = self.transmit(action, request);
        self.hazard("during a request");
        answer
    }

    fn lookup(&self, _: &Action, request: &Request) -> Lookup {
        self.hazard("before a lookup");
        let is_found = {
            let mut receivers = lock(&self.receivers);
            receivers.catch_up(self.now());
            receivers.performed.iter().any(|key| key == request.key)
        };
        self.hazard("after a lookup");
        match is_found {
            _ if self.goes_wrong(100 - self.losses * 2) => Lookup::Unknown("the lookup failed".to_owned()),
            true => {
                self.mark("a lookup found the effect");
                Lookup::Found(Value::Null)
            }
            false => Lookup::Absent,
        }
    }

    fn etag(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn obstacle(&self, _: &Action, _: &Request) -> Option<String> {
        self.goes_wrong(3).then(|| "this process lacks a secret".to_owned())
    }
}
