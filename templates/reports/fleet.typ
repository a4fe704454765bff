#import "parts.typ": *
#let count = data.ranking.len()
#show: report.with(data.scope, [#count generator#if count != 1 [s]])
#let unit(each) = [#strong(each.name) \ #note(each.plant)]

#grid(columns: (1fr,) * data.grades.len(), gutter: 3mm, ..data.grades.map(grade => {
  block(width: 100%, stroke: rule, radius: 3pt, inset: 9pt)[#text(18pt, weight: "bold")[#grade.count] \ #v(1pt) #badge(grade)]
}))

= Work for each next outage
#if data.outages.len() == 0 { text(muted)[The measurements so far call for no work.] } else {
  listing((22mm, 32mm, 23mm, 1fr), ("Next outage", "Generator", "Grade", "Work"),
    data.outages.map(each => (if each.outage == none { text(muted)[Not set] } else { each.outage }, unit(each), badge(each.grade), list(..each.work))))
}

= Every generator, worst first
#listing((32mm, 23mm, 1fr), ("Generator", "Grade", "Why"), data.ranking.map(each => (
  unit(each), badge(each.grade), [#each.reason #if not each.level_assessed { note[Level not assessed.] }],
)))

#for (place, each) in data.details.enumerate() {
  block(breakable: false, above: 16pt)[
    #if place == 0 [= The evidence on those that need attention]
    == #each.name, #each.plant: #each.sensor.name
    #badge(each.grade) #each.reason
    #evidence(each.sensor)
    #if each.advice.len() > 0 { block(above: 6pt)[#text(muted)[Now:] #each.advice.join(" ")] }
  ]
}
#if data.undetailed > 0 { note[For the other #data.undetailed, see each generator's own report.] }

#block(breakable: false, above: 18pt, method)
