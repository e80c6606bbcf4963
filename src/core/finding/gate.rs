//! Decides which verdicts open a finding, so that one loop is one finding.

use super::{findings::Findings, lineage::Lineage};
use crate::{
    core::{
        describe::{self, COMPANION_REPEATS, Judgement, Relatives, Repeat},
        description::{Explanation, Place},
        rule::{self, SAME_LOOP},
        signal::Evidence,
        store::Objects,
        verdicts::Candidates,
    },
    model::{
        config::{Config, Subject},
        feed::Feed,
        object::{Document, ObjectId, Path},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        verdict::{IgnoredBy, Lack, Verdict},
    },
};

/// A loop that is to get a finding.
pub(crate) struct Proof {
    /// That of the field which matters most.
    pub(crate) repeat: Repeat,
    /// All that take part.
    pub(crate) fields: Vec<Path>,
}

pub(crate) struct FindingGate<'a> {
    pub(crate) findings: &'a mut Findings,
    pub(crate) lineage: &'a mut Lineage,
    pub(crate) objects: &'a Objects,
    pub(crate) candidates: &'a Candidates,
    pub(crate) evidence: &'a mut Evidence,
    pub(crate) config: &'a Config,
    pub(crate) now: Time,
    /// When a watch last delivered a write late.
    pub(crate) caught_up_at: Time,
    /// The version that is being judged, for what its pods read.
    pub(crate) written: Option<&'a Document<'a>>,
    /// What showed it, if no watch did.
    pub(crate) feed: Option<Feed>,
}

/// `silenced` are the patterns that an annotation names.
fn ignored_by(
    object: &ObjectId,
    repeat: &Repeat,
    silenced: &[Pattern],
    config: &Config,
    now: Time,
) -> Option<IgnoredBy> {
    let Repeat { pattern, field, .. } = repeat;
    // An account stands in for a manager that is not proven.
    let writers = repeat.trace.sides.iter().map(|side| &side.writer);
    let subject = Subject {
        object,
        managers: &Vec::from_iter(writers.filter_map(|by| by.name().or(by.account())).cloned()),
        field: field.as_ref(),
        pattern: Some(*pattern),
    };
    let by_annotation = silenced.contains(pattern).then_some(IgnoredBy::Annotation);
    by_annotation.or_else(|| config.ignores(subject, now).then_some(IgnoredBy::Config))
}

impl FindingGate<'_> {
    /// Takes the judgements on one fact, and proves at most one new loop with them. It corrects the
    /// verdict of each that continues a finding, or that is kept from opening one.
    pub(crate) fn review(
        mut self,
        scope: &Scope,
        judgements: &mut [Judgement],
        silenced: &[Pattern],
    ) -> Option<Proof> {
        let mut fresh = Vec::new();
        let (mut continues_a_loop, mut nearby) = (false, None);
        let mut repeats = judgements.iter().filter_map(|judgement| judgement.repeat.as_ref());
        self.written =
            self.written.filter(|_| repeats.any(|it| it.description.place == Place::Template));
        for Judgement { verdict, repeat, .. } in judgements {
            let Some(repeat) = &*repeat else { continue };
            if let Some(open) = self.findings.continued_by(scope, repeat) {
                if open.is_prolonged_by(repeat, *verdict, self.now, &self.config.timing) {
                    open.count(repeat, is_loop(verdict), self.now, self.feed);
                    (*verdict, continues_a_loop) = (Verdict::Loop(repeat.pattern), true);
                }
                continue;
            }
            if let Verdict::Candidate(pattern, _) = *verdict
                && let Some(by) =
                    ignored_by(scope.object(), repeat, silenced, self.config, self.now)
            {
                *verdict = Verdict::Ignored(pattern, by);
            }
            // It would never be proven, and so never be compared with its relatives below.
            if let Verdict::Candidate(pattern, Lack::Rival) = *verdict {
                let relatives = nearby.get_or_insert_with(|| {
                    self.relatives(scope.object(), pattern, continues_a_loop)
                });
                *verdict = self
                    .objection(scope.object(), repeat, silenced, Some(relatives))
                    .unwrap_or(*verdict);
            }
            fresh.push((verdict, repeat));
        }

        // The pattern is chosen before the user's rules apply, or an ignored loop would come back
        // under a less specific one.
        let proven = fresh.iter().filter(|(verdict, _)| is_loop(verdict));
        let pattern =
            proven.map(|(_, repeat)| repeat.pattern).min_by_key(|pattern| pattern.rank())?;
        let relatives =
            pattern.is_loop().then(|| self.relatives(scope.object(), pattern, continues_a_loop));
        fresh.retain_mut(|(verdict, repeat)| {
            if repeat.pattern != pattern {
                if is_loop(verdict) {
                    **verdict = Verdict::Healthy(SAME_LOOP);
                }
                return false;
            }
            if pattern.is_loop() && repeat.trace.beat.len() < COMPANION_REPEATS {
                return false;
            }
            let objection = self.objection(scope.object(), repeat, silenced, relatives.as_ref());
            objection.map(|objection| **verdict = objection).is_none()
        });
        if !fresh.iter().any(|(verdict, _)| is_loop(verdict)) {
            return None;
        }

        let has_room = self.findings.admit(scope, self.now);
        for (verdict, _) in &mut fresh {
            **verdict = if has_room {
                Verdict::Loop(pattern)
            } else {
                Verdict::Candidate(pattern, Lack::Room)
            };
        }
        fresh.sort_by_key(|(_, repeat)| {
            repeat.field.as_ref().map(|field| (field.is_status(), field.is_metadata()))
        });
        let fields = fresh.iter().filter_map(|(_, repeat)| repeat.field.clone()).collect();
        fresh
            .first()
            .filter(|_| has_room)
            .map(|(_, repeat)| Proof { repeat: Repeat::clone(repeat), fields })
    }

    fn relatives(
        &mut self,
        object: &ObjectId,
        pattern: Pattern,
        write_continues_a_loop: bool,
    ) -> Relatives {
        self.lineage.update(self.findings, self.objects, self.now);
        // Whatever is in a namespace is deleted with it.
        let namespace_leads = pattern == Pattern::Recreate;
        let relatives = self.lineage.relatives(
            object,
            self.written.map(Document::inputs).unwrap_or_default(),
            namespace_leads,
            self.findings,
            self.objects,
            (self.evidence, self.candidates),
        );
        Relatives { write_continues_a_loop, caught_up_at: self.caught_up_at, ..relatives }
    }

    /// It also notes a side effect that restarts pods, as that is the harm of the loop behind it.
    fn objection(
        &mut self,
        object: &ObjectId,
        repeat: &Repeat,
        silenced: &[Pattern],
        relatives: Option<&Relatives>,
    ) -> Option<Verdict> {
        if let Some(by) = ignored_by(object, repeat, silenced, self.config, self.now) {
            return Some(Verdict::Ignored(repeat.pattern, by));
        }
        let (relatives, timing) = (relatives?, &self.config.timing);
        let (mut description, lasted) = (repeat.description, repeat.trace.lasted);
        // A stall this long has closed the findings that may explain a status. Let those reopen first.
        let delay = self.now.since(repeat.trace.beat.last());
        if repeat.is_in_status() && delay > timing.close_after {
            let lack = Lack::Time { lasted, needed: lasted + delay - timing.close_after };
            return Some(Verdict::Candidate(repeat.pattern, lack));
        }
        let explanation = describe::explanation(object, repeat, relatives, timing)?;
        description.explained_by = Some(explanation);
        if let Some(finding) =
            describe::restarter(repeat, relatives).filter(|_| explanation != Explanation::OwnLoop)
        {
            self.findings.add_restart(finding, object);
        }
        if let Some(owner) = describe::pod_replacer(object, repeat, relatives) {
            self.evidence.update(&Scope::of(owner), |signals| signals.pod_replaced_at = self.now);
        }
        Some(rule::judge(&description, timing).0)
    }
}

fn is_loop(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Loop(_))
}
