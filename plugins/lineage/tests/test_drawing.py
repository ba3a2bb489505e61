import random

import networkx as nx

from dataprep_lineage import export
from dataprep_lineage.graph import Edge, Graph, Leak, Scan
from dataprep_lineage.settle import digraph, settle

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"> @SCRIPT@"


def family():
    rng, graph = random.Random(0), Graph()
    pairs = {tuple(sorted(rng.sample(range(500), 2))) for _ in range(1100)}
    graph.add(Edge(f"org/set-{b}", f"org/set-{a}", evidence=f"From {a}.") for a, b in sorted(pairs)[:997])
    graph.add([Edge("x/middle", "x/origin"), Edge("x/needle", "x/middle", evidence=MARKUP), Edge(MARKUP, "x/needle")])
    for name in ("x/origin", "x/needle"):
        graph.node(name).scan = Scan(10, 10, 10, {"exam": Leak([1], 4)})
    settle(graph)
    return graph


def click(page, element):
    place = page.evaluate(f"(e => e.isNode() ? e.renderedPosition() : e.renderedMidpoint())({element})")
    page.locator("#graph").click(position=place)


def test_page_with_a_thousand_edges(project, browser):
    graph, page, trouble = family(), browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
    page.goto(project.write("graph.html", export.page(graph)).as_uri())
    assert page.evaluate("cy.edges().length") == 1000

    def drawn():
        return set(page.evaluate("cy.nodes().map(node => node.data('name'))"))

    page.fill("#search", "SET-250")
    page.get_by_role("button", name="org/set-250").click()
    for direction, relatives in (("up", nx.ancestors), ("down", nx.descendants)):
        page.select_option("#direction", direction)
        assert drawn() == relatives(digraph(graph), "org/set-250") | {"org/set-250"}

    page.select_option("#direction", "both")
    page.fill("#search", "needle")
    page.press("#search", "Enter")
    page.select_option("#colour", label="leaks of exam")
    assert "exam: leaked 25.0% x/origin → x/middle → x/needle" in page.inner_text("#details")
    assert page.evaluate("cy.edges('[?leak]').length") == 3  # On to the dataset that is at risk.
    click(page, "cy.edges().filter(edge => edge.target().data('name') == 'x/needle')[0]")
    assert page.inner_text("blockquote") == MARKUP
    click(page, "cy.nodes().filter(node => node.data('name') == 'x/middle')[0]")
    assert "exam: at risk" in page.inner_text("#details")
    page.click("#all")
    assert drawn() == set(graph.datasets)
    assert (page.title(), trouble) == ("Dataset lineage", [])
