from pathlib import Path


def test_report_reads_its_data_as_it_is_told(command):
    Path("rows.csv").write_text("x;w\n1,5;1\n2,5;1\n2;1\n?;1\n")
    reading = "--separator", ";", "--decimal", ",", "--missing", "?", "--weights", "w"
    command("fit", "rows.csv", "--family", "normal", "-o", "m.likely", *reading)
    assert command("report", "m.likely", "rows.csv", "-o", "p.html", *reading)[:2] == (0, "")
    page = Path("p.html").read_text("utf-8")
    assert "x is <b>2.5</b>" in page
    assert "25%" in page
    assert command("report", "m.likely", "-o", "p.html", "--title", "Bare").code == 0
    assert "<h1>Bare</h1>" in Path("p.html").read_text("utf-8")
    refused = command("report", "m.likely", "-o", "p.html", "--skip", "1")
    assert (refused.code, "--skip" in refused.err) == (2, True)


def test_compare_writes_a_page_and_still_fails_on_drift(command):
    Path("old.csv").write_text("sky\n" + "sun\n" * 40)
    Path("new.csv").write_text("sky\n" + "sun\nfog\n" * 20)
    assert command("compare", "old.csv", "new.csv", "-o", "p.html", "--fail-on-drift")[:2] == (
        1,
        "",
    )
    assert "1 of 1 column has changed" in Path("p.html").read_text("utf-8")
