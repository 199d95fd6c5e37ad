//! Health, reflection, metrics and logs.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::calls::dial;
use crate::harness::{JOB, Site, VALUE, eventually, job_under};

/// And the server's monitor.
fn monitored(job: &str) -> (Site, String) {
    let mut site = Site::serving(job);
    site.restart("server", "--monitor 127.0.0.1:0");
    let monitor = site
        .log_of("server")
        .iter()
        .find_map(|line| Some(line.split_once("monitor=")?.1.to_owned()));
    (site, monitor.unwrap())
}

fn get(monitor: &str, path: &str) -> String {
    let (mut link, mut page) = (TcpStream::connect(monitor).unwrap(), String::new());
    link.write_all(format!("GET {path} HTTP/1.1\r\nHost: monitor\r\n\r\n").as_bytes()).unwrap();
    link.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn metrics_follow_a_job_and_name_nobody() {
    let (mut site, monitor) = monitored(&job_under("mkbfv"));
    let shows = |line: &str| {
        eventually(line, || get(&monitor, "/metrics").lines().any(|shown| shown == line))
    };
    assert!(get(&monitor, "/healthz").starts_with("HTTP/1.1 200"));
    assert!(get(&monitor, "/hushmath.v1.About/Describe").starts_with("HTTP/1.1 404"));
    shows("hushmath_calls_total 0");

    site.submit("depot").exits(0);
    site.kill("proxy1");
    site.submit("shop").exits(0);
    shows("hushmath_jobs_open 1");
    shows("hushmath_jobs_stalled 1");
    site.start("proxy1", "");
    shows("hushmath_jobs_open 0");
    shows("hushmath_jobs_held 1");
    shows("hushmath_connections 0");

    site.run("keygen --home stranger --name stranger").exits(0);
    site.write("stranger/network.toml", site.read("shop/network.toml"));
    site.run("dataset list --home stranger").exits(2);
    shows(r#"hushmath_refusals_total{reason="key"} 1"#);
    let page = get(&monitor, "/metrics");
    for absent in ["shop", "depot", "orders", "calls_total 0", "received_bytes_total 0"] {
        assert!(!page.contains(absent), "{absent} in {page}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn health_and_reflection_answer_members_and_the_monitor() {
    let (site, monitor) = monitored(JOB);
    let plain = Channel::from_shared(format!("http://{monitor}")).unwrap().connect_lazy();
    for link in [dial(&site, "shop", "server"), dial(&site, "server", "dealer"), plain] {
        let health = HealthClient::new(link.clone()).check(HealthCheckRequest::default()).await;
        assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);
        let message_request = Some(MessageRequest::ListServices(String::new()));
        let request =
            tokio_stream::once(ServerReflectionRequest { host: String::new(), message_request });
        let mut replies =
            ServerReflectionClient::new(link).server_reflection_info(request).await.unwrap();
        let services = format!("{:?}", replies.get_mut().message().await.unwrap());
        assert!(services.contains("hushmath.v1.About"), "{services}");
    }
}

#[test]
fn the_fullest_log_is_json_and_holds_no_key_input_or_result() {
    let mut site = Site::serving(&job_under("spdz").replace("max = 1000,", "max = 10000000,"));
    let daemons = site.daemons();
    daemons.iter().for_each(|daemon| site.restart(daemon, "--log-format json --log-level trace"));
    site.write("shop.csv", "price\n7654321\n0\n0\n");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), 30_617_284);

    for daemon in daemons {
        assert_eq!(site.stop(&daemon), Some(0));
        eventually("the log is whole", || site.logged(&daemon, "stopping") == 1);
        let key = site.read(&format!("{daemon}/private.key"));
        // The first line is from before the restart.
        let lines = site.log_of(&daemon).split_off(1);
        let events: Vec<Value> =
            lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(events.iter().any(|event| event["job"] == "orders" && event["level"] == "INFO"));
        for secret in [key.lines().nth(1).unwrap(), "7654321", "30617284"] {
            assert_eq!(site.logged(&daemon, secret), 0);
        }
    }
}

#[test]
fn sigterm_stops_a_daemon_under_a_waiting_call_and_loses_nothing() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    let waiting = site.spawn("result job.toml --home auditor --wait");
    eventually("the auditor waits", || site.status("depot")["waiting_for_join"][0] == "shop");
    for daemon in site.daemons() {
        assert_eq!(site.stop(&daemon), Some(0));
        site.start(&daemon, "");
    }
    site.submit("shop").exits(0);
    crate::harness::Ran::of(waiting).exits(0).says(&[&VALUE.to_string()]);
}

/// Linux gives the files of a process that it would not dump to root's group, whatever its own.
#[cfg(target_os = "linux")]
#[test]
fn a_daemon_cannot_be_dumped() {
    use std::os::unix::fs::MetadataExt;

    let mut site = Site::serving(JOB);
    if rustix::process::getegid().is_root() {
        site.wrap("server", ["setpriv", "--regid=65534", "--keep-groups"].map(String::from).into());
        site.restart("server", "");
    }
    let status = site.proc_status("server");
    assert!(!std::fs::read_to_string(&status).unwrap().contains("Gid:\t0\t"));
    assert_eq!(std::fs::metadata(status).unwrap().gid(), 0);
    assert!(site.peak_memory("server").is_some());
}
