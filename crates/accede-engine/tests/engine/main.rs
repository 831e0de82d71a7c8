mod http;
mod process;
mod run;
mod smtp;
mod sql;
mod support;
