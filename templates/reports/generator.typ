#import "parts.typ": *
#show: report.with(data.name, data.facts.map(box).join(" · "))

#let (ink, ground) = tones.at(data.grade.key)
#block(width: 100%, inset: 11pt, fill: ground.lighten(45%), stroke: (left: 3pt + ink), {
  text(12pt, grid(columns: 2, gutter: 8pt, badge(data.grade), strong(data.reason)))
  if data.remarks.len() + data.shared.len() > 0 { list(..data.remarks, ..data.shared) }
})

#grid(columns: (1fr, 1fr), gutter: 6mm)[
  = What to do now
  #bullets(data.advice, "Keep to the usual interval.")
][
  = At the next outage#if data.outage != none [, #data.outage]
  #bullets(data.work, "The measurements so far call for no work.")
]

= The latest measurements
#if data.sensors.len() == 0 { text(muted)[This generator has no sensors.] } else {
  listing((auto, auto, 1fr, auto, auto, auto), ("Sensor", "Grade", "Diagnosis", "+Qm", "−Qm", "Load"),
    data.sensors.map(each => {
      let measurement = each.measurement
      let figures = if measurement == none { ("No data", "–", "–", "–") } else {
        ([#measurement.diagnosis \ #note(measurement.time)], measurement.positive, measurement.negative, measurement.load)
      }
      (strong(each.name), badge(each.grade), ..figures)
    }))
}

#for sensor in data.sensors {
  block(breakable: false, above: 16pt)[
    = #sensor.name
    #evidence(sensor)
  ]
}

= Maintenance
#if data.events.len() == 0 { text(muted)[None recorded.] } else {
  table(columns: (auto, auto, 1fr), stroke: (bottom: rule, rest: none), ..data.events.flatten())
}

#block(breakable: false, above: 18pt, method)
