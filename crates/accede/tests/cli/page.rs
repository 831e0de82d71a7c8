//! Logins to the page on a team's servers. The page itself is tested in a browser, in python/tests/page.

use accede_testkit::{Postgres, free_port};
use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::server::Served;

/// The status, the cookie that is set, and the body.
fn post(address: &str, path: &str, headers: &[(&str, &str)]) -> (u16, String, Value) {
    let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    let request = agent.post(format!("http://{address}{path}")).header("host", "localhost");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let mut response = request.header("origin", "https://localhost").send_empty().unwrap();
    let cookie = response.headers().get("set-cookie").map(|line| line.to_str().unwrap().to_owned());
    let body = serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
    (response.status().as_u16(), cookie.unwrap_or_default(), body)
}

#[test]
fn a_login_holds_on_every_server_until_its_token_is_revoked_or_twenty_others_follow() {
    let (sandbox, url) =
        (Sandbox::folder(&[("accede.toml", "owners = ['owner']")]), Postgres::shared().new_database());
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &url);
    // As if behind one proxy that does the TLS.
    let [(first, _one), (second, _other)] = [(); 2].map(|()| {
        let address = format!("127.0.0.1:{}", free_port());
        let options = ["--database", &url, "--public-url", "https://localhost", "--listen", &address];
        (address.clone(), Served::start(&sandbox, &options))
    });
    let token = owner.ok(&["token", "issue", "guest", "--person"]);
    let bearer = format!("Bearer {}", token["token"].as_str().unwrap());
    let log_in = || {
        let (_, line, body) = post(&first, "/login", &[("authorization", &bearer)]);
        assert!(line.starts_with("__Host-") && line.ends_with("HttpOnly; SameSite=Strict; Secure"), "{line}");
        (line.split(';').next().unwrap().to_owned(), body["key"].as_str().unwrap().to_owned())
    };
    let status = |(cookie, key): &(String, String)| {
        post(&second, "/v1/inbox", &[("cookie", cookie), ("authorization", &format!("Login {key}"))]).0
    };

    let logins: Vec<_> = (0..21).map(|_| log_in()).collect();
    assert_eq!([&logins[0], &logins[1], &logins[20]].map(status), [401, 200, 200]);
    assert_eq!(status(&(logins[1].0.clone(), logins[2].1.clone())), 401);
    assert!(!owner.ok(&["log"]).to_string().contains(&logins[20].1));
    owner.ok(&["token", "revoke", "guest"]);
    assert_eq!(status(&logins[20]), 401);

    let refusal = owner.exits(2, &["serve", "--open", "--listen", "127.0.0.1:0"]);
    assert!(refusal["error"]["message"].as_str().unwrap().contains("a team's"), "{refusal}");
    assert_eq!(owner.ok(&["log", "--verify"])["verified"], true);
}
