//! The hours in which an effect may leave.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The days on which it opens; every day if left out.
    pub days: Option<Vec<Day>>,
    #[serde(default)]
    #[schemars(with = "String")]
    pub from: Time,
    /// At or before `from`, it means the next day.
    #[serde(default)]
    #[schemars(with = "String")]
    pub to: Time,
    /// An IANA name such as `Europe/Oslo`; UTC if left out.
    pub zone: Option<String>,
}

impl Window {
    /// `now` if the window is open, and otherwise when it next opens.
    pub fn next_open(&self, now: Timestamp) -> Result<Timestamp, String> {
        self.search(now)
            .map_err(|error| error.to_string())?
            .ok_or_else(|| "the window has no days".to_owned())
    }

    fn search(&self, now: Timestamp) -> Result<Option<Timestamp>, jiff::Error> {
        let zone = self.zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get)?;
        let yesterday = zone.to_datetime(now).date().yesterday()?;
        for date in yesterday.series(jiff::Span::new().days(1)).take(9) {
            let weekday = date.weekday().to_monday_zero_offset();
            let opens = self.days.as_ref().is_none_or(|days| days.iter().any(|&day| day as i8 == weekday));
            let last_day = if self.to <= self.from { date.tomorrow()? } else { date };
            if opens && now < zone.to_timestamp(last_day.to_datetime(self.to))? {
                return Ok(Some(now.max(zone.to_timestamp(date.to_datetime(self.from))?)));
            }
        }
        Ok(None)
    }
}
