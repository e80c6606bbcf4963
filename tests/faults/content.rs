//! Objects and answers that are hard to read.

use crate::{
    proxy::Treatment,
    stage::{Cluster, Setup},
    support::wait_until,
};

pub(crate) fn an_unreadable_object_costs_only_itself(cluster: &Cluster) {
    let damages = [
        ("nameless", Treatment::EditResponse(r#""name":"odd""#, br#""name":["s3cret"]"#), 2),
        // This one can still be read.
        ("not-utf8", Treatment::EditResponse("s3cret", b"s3cret\xff"), 0),
    ];
    for (name, damage, unreadable) in damages {
        let setup = Setup::new(cluster, name);
        setup.widgets.write("helm", "odd", "s3cret-1");
        setup.proxy.treat(move |_| damage);
        let stage = setup.with_finding();
        stage.widgets.write("helm", "odd", "s3cret-2");
        stage.expect_sight();
        assert_eq!(stage.total("loopwatch_unreadable_objects_total"), unreadable);
        wait_until("the log", || stage.logged("could not be read") == usize::from(unreadable > 0));
        assert_eq!(stage.writes_by("helm"), u64::from(unreadable == 0));
        assert_eq!((stage.watch_failures(), stage.logged("s3cret")), (0, 0));
    }
}

pub(crate) fn an_answer_that_is_not_json_shows_as_blind(cluster: &Cluster) {
    let setup = Setup::new(cluster, "garbled");
    setup.proxy.treat(|_| Treatment::EditResponse(r#""s3cret""#, b"s3cret"));
    let mut stage = setup.with_finding();

    // That spoils the watch event, and then every list.
    stage.widgets.write("helm", "odd", "s3cret");
    stage.expect_blindness("not what a Kubernetes API server sends");
    assert!(stage.proxy.lists() > 1);

    stage.widgets.write("helm", "odd", "fine");
    stage.expect_recovery();
    assert_eq!((stage.writes_by("helm"), stage.logged("s3cret")), (0, 0));
}

pub(crate) fn large_objects_are_listed_in_smaller_pages(cluster: &Cluster) {
    const OBJECTS: u64 = 110;
    // The proxy makes them large, which spares the server.
    static PADDING: [u8; 310_000] = [b'x'; _];
    let setup = Setup::new(cluster, "large");
    (0..OBJECTS).for_each(|n| setup.widgets.write("helm", &format!("w{n}"), "padding"));
    setup.proxy.treat(|_| Treatment::EditResponse("padding", &PADDING));
    let stage = setup.spawn();
    wait_until("the list", || stage.loopwatch.get("/readyz").is_some());
    assert_eq!((stage.total("loopwatch_objects"), stage.watch_failures()), (OBJECTS, 0));
    assert_eq!(stage.proxy.lists(), 3);
}
