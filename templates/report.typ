// The report arrives as JSON, and its strings are only ever shown.
#let report = json(bytes(sys.inputs.report))
#let labels = report.labels
#let chinese = report.language == "zh"
#let (accent, bad, muted, rule, wash) = ("#1a56b0", "#b34a06", "#5c636b", "#d5d8dc", "#f4f5f6").map(rgb)

// Libertinus and DejaVu Sans Mono come with Typst. Chinese takes its own quotation marks and dashes.
#let latin = if chinese { (name: "Libertinus Serif", covers: "latin-in-cjk") } else { "Libertinus Serif" }
#set document(title: report.title, author: if report.author == "" { () } else { report.author })
#set text(
  font: if chinese { (..report.fonts, latin) } else { (latin, ..report.fonts) },
  size: if chinese { 10pt } else if report.is_memo { 10.5pt } else { 11pt },
  lang: report.language, region: report.region, fill: rgb("#1b1e22"),
  top-edge: 0.8em, bottom-edge: -0.2em,
)
#set par(justify: chinese or not report.is_memo, leading: if chinese { 0.75em } else if report.is_memo { 0.32em } else { 0.42em }, spacing: if chinese { 1.4em } else { 1.05em })
#set page(
  paper: "a4", margin: (x: 25mm, top: 26mm, bottom: 26mm),
  header: context if counter(page).get().first() > 1 {
    set text(8.5pt, fill: muted)
    let letters = report.title.clusters()
    let most = if chinese { 48 } else { 100 }
    if letters.len() > most { letters.slice(0, most).join() + "…" } else { report.title }
  },
  footer: context if report.is_memo or counter(page).get().first() > 1 { align(center, text(8.5pt, fill: muted, counter(page).display("1 / 1", both: true))) },
)
#show title: set text(if chinese { 20pt } else { 22pt })
#show title: set par(justify: false, leading: 0.3em)
#show heading: set par(justify: false)
#show heading: set text(if chinese { 10.5pt } else { 11pt })
#show heading: set block(above: 1.5em, below: 0.75em)
#show heading.where(level: 1): set text(if report.is_memo { 13pt } else if chinese { 14pt } else { 15.5pt })
#show heading.where(level: 2): set text(if chinese or report.is_memo { 11.5pt } else { 12.5pt })
#show raw: set text(font: ("DejaVu Sans Mono", ..report.fonts), size: if chinese { 1.1em } else { 1em }, cjk-latin-spacing: none)
#set list(indent: 0.4em, body-indent: 0.6em, spacing: if chinese { 1em } else { 0.65em }, marker: ([•], [–]))
#set enum(indent: 0.2em, body-indent: 0.6em, spacing: if chinese { 1em } else { 0.65em })

// A word too long for its line would otherwise run off the page, or over the next column.
// Unlike a zero-width space, an empty gap is not copied with the text.
#let breakable(body, longest) = {
  show regex("[!-~]{" + str(longest) + ",}"): word => word.text.clusters().join(h(0.001pt))
  body
}
#show: body => breakable(body, 40)

// A formula arrives as the tree of `export/formulas.py`, and no LaTeX is ever evaluated.
#show math.equation: set text(font: ("New Computer Modern Math", ..report.fonts), top-edge: "bounds", bottom-edge: "bounds")
#let math-of(node) = {
  let (kind, parts) = (node.kind, ())
  if kind == "table" {
    let rows = node.parts.map(row => row.parts.map(math-of))
    if node.text.starts-with("rl") { return rows.map(row => row.join($&$.body)).join(linebreak()) }
    return math.mat(delim: none, align: (l: left, c: center, r: right).at(node.text.first()), column-gap: 1em, ..rows)
  }
  for part in node.parts { parts.push(math-of(part)) }
  let given(n) = if node.parts.at(n).kind != "row" or node.parts.at(n).parts != () { parts.at(n) }
  let sign = if node.text.clusters().len() == 1 { [#symbol(node.text)] } else { [#node.text] }
  let body = if kind == "row" { parts.sum(default: []) }
    else if kind == "fraction" { math.frac(..parts) }
    else if kind == "stack" { math.vec(delim: none, ..parts) }
    else if kind == "root" { math.root(given(1), parts.first()) }
    else if kind == "scripts" { math.attach(math.scripts(parts.first()), b: given(1), t: given(2)) }
    else if kind == "limits" { math.attach(math.limits(parts.first()), b: given(1), t: given(2)) }
    else if kind == "accent" { math.accent(parts.first(), node.text) }
    else if kind == "over" { (if node.text == "‾" { math.overline } else { math.overbrace })(..parts) }
    else if kind == "under" { (if node.text == "‾" { math.underline } else { math.underbrace })(..parts) }
    else if kind == "box" { box(stroke: 0.5pt, inset: 0.3em, math.equation(..parts)) }
    else if kind == "fenced" { math.lr(parts.sum()) }
    else if kind == "function" { math.op(node.text) }
    else if kind == "space" { h(if node.text == "\u{2009}" { 0.17em } else { node.text.clusters().len() * 1em }) }
    else if kind == "operator" { sign }
    else if kind == "variable" { if node.italic { math.italic(sign) } else { math.upright(sign) } }
    else { math.upright([#node.text]) }
  if node.bold { math.bold(body) } else { body }
}

#let formula-of(formula) = if formula.tree == none { raw(formula.text) } else {
  let body = math-of(formula.tree)
  math.equation(alt: formula.text, if formula.display { math.display(body) } else { body })
}

// A displayed formula stays on one line, and shrinks if that is too wide.
#let displayed(body) = block(width: 100%, layout(room => {
  let wide = measure(body).width
  align(center, if wide <= room.width { box(body) } else { scale(room.width / wide * 100%, reflow: true, box(width: wide, body)) })
}))

#let line-of(inlines) = for inline in inlines {
  if inline.kind == "citation" {
    let number = super(typographic: false, size: 0.7em, "\u{2060}[" + str(inline.number) + "]" + inline.place.clusters().map(c => "\u{2060}" + c).sum(default: ""))
    link(label("source-" + str(inline.number)), text(fill: accent, number))
  } else if inline.kind == "formula" {
    formula-of(inline)
  } else if inline.kind == "flag" {
    labels.space
    let flag = box(text(0.82em, fill: if inline.verdict == "unchecked" { muted } else { bad }, weight: "bold", "[" + inline.word + "]"))
    if inline.anchor == "" { flag } else { link(label(inline.anchor), flag) }
  } else {
    let body = if inline.code { raw(inline.text) } else { inline.text }
    if inline.italic { body = emph(body) }
    if inline.bold { body = strong(body) }
    if inline.unverified { body = underline(stroke: (paint: bad, thickness: 0.7pt, dash: "dotted"), offset: 0.25em, evade: false, body) }
    [#body]
  }
}

#let caption(kind, node) = text(0.88em, weight: "bold", kind + " " + str(node.number) + "\u{2002}" + node.caption)

#let figure-of(node) = block(breakable: false, width: 100%, above: 1.2em, below: 1.6em, {
  set align(center)
  set par(justify: false, leading: 0.4em, spacing: 0.6em)
  // A drawing does not take the fonts of the text around it.
  let fonts = ("Libertinus Serif", ..report.fonts).map(name => "'" + name + "'").join(", ")
  let svg = node.chart.svg.replace("<svg ", "<svg font-family=\"" + fonts + "\" ", count: 1)
  layout(room => image(bytes(svg), width: calc.min(room.width, 160mm), alt: node.caption))
  par(caption(labels.figure, node))
  par(text(0.82em, fill: muted, line-of(node.note)))
})

#let source-of(node) = if node.sources.len() > 0 {
  set text(0.82em, fill: muted)
  labels.table_source
  node.cited_as
  for source in node.sources.filter(_ => node.cited_as == "") {
    link(label("source-" + str(source.number)), text(fill: accent, "[" + str(source.number) + "]" + super(typographic: false, size: 0.7em, source.place)))
  }
}

#let table-of(node, widths, scale, under) = {
  block(sticky: true, width: 100%, above: 1.6em, below: 0.7em, align(center, caption(labels.table, node)))
  set par(justify: false, leading: 0.4em)
  let size = 0.88em * scale
  let cells(row) = row.map(cell => text(size, breakable([#line-of(cell)], report.longest_word + 1)))
  block(above: 0.7em, below: 1.4em, breakable: not node.short, table(
    columns: widths.map(width => width * 1fr),
    align: node.alignments.map(side => (left: start, center: center, right: right).at(side)),
    inset: (x: 0.6 * size, y: 0.55 * size),
    stroke: (_, y) => (top: if y in (0, node.rows.len()) { 0.8pt + muted } else { 0.4pt + rule }),
    fill: (_, y) => if y == 0 { wash },
    table.header(..cells(node.rows.first()).map(strong)),
    ..node.rows.slice(1).map(cells).flatten(),
    // A footer never starts a page, so the last row goes along with it.
    table.footer(repeat: false, table.cell(colspan: widths.len(), align: start, inset: (x: 0pt, top: 0.5em, bottom: 0pt), under)),
  ))
}

// A chart stays with its table, or with the end of a table that is too long for that.
#let charted(node, widths, scale) = {
  let figures = node.figures.map(figure-of)
  let kept = calc.min(figures.len(), 1)
  let body = table-of(node, widths, scale, [#source-of(node)#figures.slice(0, kept).join()])
  if node.together { block(above: 1.6em, below: 1.4em, breakable: false, body) } else { body }
  figures.slice(kept).join()
}

// Only outside lists and quotations can a table have a page of its own.
#let blocks-of(nodes, outermost: false) = for node in nodes {
  if node.kind == "paragraph" and node.centred and node.line.first().tree != none {
    displayed([#line-of(node.line)])
  } else if node.kind == "paragraph" {
    let body = par[#line-of(node.line)]
    if node.leads_in and outermost { block(sticky: true, width: 100%, body) } else { body }
  } else if node.kind == "heading" {
    heading(level: node.level - 1)[#line-of(node.line)]
  } else if node.kind == "code" {
    set par(justify: false, leading: 0.45em)
    block(width: 100%, fill: wash, inset: 0.9em, radius: 3pt, raw(node.text, block: true))
  } else if node.kind == "quote" {
    block(stroke: (left: 2pt + rule), inset: (x: 1em, y: 0.2em), blocks-of(node.blocks))
  } else if node.kind == "items" {
    let entries = node.entries.map(entry => {
      set par(spacing: if chinese { 1em } else { 0.65em })
      [#blocks-of(entry)]
    })
    if node.start == none { list(..entries) } else { enum(start: node.start, ..entries) }
  } else {
    let (widths, scale, sideways) = node.paper
    if sideways and outermost { page(flipped: true, charted(node, widths, scale)) } else { charted(node, ..node.upright) }
  }
}

#let byline = if report.byline != "" { block(above: 1.1em, text(0.88em, fill: muted, report.byline)) }
#if report.is_memo {
  show title: set text(if chinese { 17pt } else { 18pt })
  title()
  block(above: 1.2em, below: 1.4em, width: 100%, inset: (bottom: 1em), stroke: (bottom: 0.6pt + muted), {
    grid(columns: 2, column-gutter: 0.8em, row-gutter: 0.6em, ..report.header.map(line => (strong(line.label), line.text)).flatten())
    byline
  })
} else {
  page({
    set align(center)
    set par(justify: false)
    v(2fr)
    title()
    v(3fr)
    for line in report.header {
      block(spacing: 1.1em, text(1.25em, { if line.label != "" { strong(line.label) + " " }; line.text }))
    }
    byline
    v(1.5fr)
  })
}
#for note in report.notes {
  block(spacing: 0.6em, width: 100%, fill: rgb("#fdf3eb"), stroke: (left: 2pt + bad), inset: (x: 0.9em, y: 0.6em), text(0.9em, note))
}
#if not report.is_memo {
  set outline.entry(fill: text(fill: muted, repeat(gap: 0.3em)[.]))
  show outline.entry: set block(above: 0.65em)
  block(above: 1.4em, width: 100%, fill: wash, inset: 1.2em, radius: 3pt, {
    set text(0.94em)
    strong(labels.contents)
    outline(title: none, depth: 1)
  })
}

#for section in report.sections {
  heading(level: 1, section.title)
  blocks-of(section.blocks, outermost: true)
}

#if report.references.len() > 0 {
  heading(level: 1, labels.references)
  set text(0.92em)
  set par(justify: false, leading: 0.4em)
  let entries = report.references.enumerate(start: 1).map(((number, source)) => block(breakable: source.link.len() > 500, {
    let name = source.name
    [#metadata(number)#label("source-" + str(number))]
    if source.lead_parts.len() == 0 { source.lead } else {
      let (before, italic, after) = source.lead_parts
      before + emph(italic) + after
    }
    // Typst refuses a longer address.
    if 0 < source.link.len() and source.link.len() <= 8000 { link(source.link, text(fill: accent, name)) } else { name }
    source.tail
    text(0.92em, fill: muted, {
      h(0.7em)
      source.details.join(" · ")
      if source.address != "" { linebreak() + source.address }
    })
  }))
  if report.references.first().numbered { enum(numbering: "[1]", indent: 0pt, spacing: 0.8em, ..entries) } else {
    for entry in entries { block(spacing: 0.8em, par(first-line-indent: 0pt, hanging-indent: 2em, entry.body)) }
  }
}

#if report.doubts.len() > 0 {
  heading(level: 1, labels.doubts)
  set text(0.92em)
  set par(justify: false, leading: 0.4em)
  for doubt in report.doubts {
    block(spacing: 0.9em)[#metadata(none)#label(doubt.anchor)#if doubt.sentence != "" { doubt.sentence + linebreak() }#text(0.92em, fill: muted, doubt.why)]
  }
}
