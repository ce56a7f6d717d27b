"""The chat page of `llama serve`, in Chromium."""

from urllib.parse import urlsplit

from support import tiny_models as tiny
from support.browser import browser, playwright  # noqa: F401
from support.how_to import CHAT, Reader
from support.tool_runs import served


def test_a_question_gets_a_streamed_answer_and_nothing_comes_from_elsewhere(
    browser,  # noqa: F811
    cpu_environment,
    smollm2,
    tmp_path,
):
    reader = Reader("serve", cpu_environment, tmp_path, smollm2, ports=[8080])
    port, context = reader.ports[8080], browser.new_context()
    addresses, errors = [], []
    context.on("request", lambda request: addresses.append(request.url))
    context.on("weberror", lambda event: errors.append(event.error))
    context.set_default_timeout(300_000)
    with reader.server(f"{reader.steps[0].strip()} --temp 0", port), context:
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_role("textbox").first.fill(CHAT["prompt"])
        with page.expect_response("**/v1/chat/completions") as asked:
            page.keyboard.press("Enter")
        assert asked.value.headers["content-type"] == "text/event-stream"
        playwright.expect(page.get_by_text(CHAT["text"]).first).to_be_visible(timeout=300_000)
        page.screenshot(path=tmp_path / "page.png")
    remote = [url for url in map(urlsplit, addresses) if url.scheme not in ("data", "blob")]
    assert {url.netloc for url in remote} == {f"127.0.0.1:{port}"}
    assert errors == []


def test_the_page_says_when_an_answer_is_cut_off_and_keeps_it_when_the_server_stops(
    browser,  # noqa: F811
    smollm2,
    tmp_path,
):
    model = tiny.reciter(*"hel", "▁").write(tmp_path / "reciter.gguf")

    def ask(server, context):
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{server.port}")
        page.get_by_role("textbox").first.fill("Hi")
        page.keyboard.press("Enter")
        return lambda text: playwright.expect(page.get_by_text(text).first).to_be_visible(
            timeout=120_000
        )

    with served(model, "-n", 12, "--temp", 0) as server, browser.new_context() as context:
        ask(server, context)("The answer was cut off")
    # At a real model's pace. A page that is far behind the stream sees only that it was lost.
    endless = "-c", 4096, "--grammar", 'root ::= "hel " root'
    with served(smollm2, *endless) as server, browser.new_context() as context:
        shows = ask(server, context)
        shows("hel hel")
        server.process.terminate()
        shows("The server is stopping.")
        shows("hel hel")
        assert server.process.wait(60) == 0
