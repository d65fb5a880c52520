#include "queue.h"

static bool has_earlier_ticket(const struct ce_share *other, const struct ce_share *own)
{
    return other->ticket != own->ticket ? other->ticket < own->ticket : other->slot < own->slot;
}

static bool goes_first(const struct ce_share *other, const struct ce_share *own)
{
    return has_earlier_ticket(other, own) &&
           (other->state == CE_SHARE_WAITING || own->expected > other->expected / 2);
}

struct ce_standing ce_queue_standing(const struct ce_shares *others, const struct ce_share *own)
{
    struct ce_standing standing = {0};
    CE_EACH (other, others) {
        standing.resident += other->resident;
        if (other->state == CE_SHARE_SUSPENDED) {
            standing.promised += other->resident;
        } else if (other->state == CE_SHARE_RUNNING) {
            uint64_t promised = CE_MAX(other->expected, other->resident);
            standing.running++;
            standing.promised += promised;
            standing.promised_to_earlier += has_earlier_ticket(other, own) ? promised : 0;
        } else {
            standing.waiting++;
            standing.ahead += goes_first(other, own);
            standing.promised += goes_first(other, own) ? other->expected : 0;
        }
    }
    return standing;
}

enum ce_share_state ce_queue_next_state(const struct ce_standing *standing,
                                        const struct ce_share *own, uint64_t memory)
{
    if ((!standing->running && !standing->ahead) || standing->promised + own->expected <= memory)
        return CE_SHARE_RUNNING;
    return standing->promised_to_earlier && standing->promised_to_earlier + own->expected > memory
               ? CE_SHARE_STANDING_ASIDE
               : CE_SHARE_WAITING;
}

uint64_t ce_queue_to_keep(uint64_t forecast, uint64_t peak, uint64_t resident, bool has_one_peak)
{
    bool is_past_peak = has_one_peak && peak >= forecast / 3 * 2 && resident < peak / 2;
    return is_past_peak ? resident + resident / 2 : CE_MAX(forecast, peak);
}

bool ce_queue_must_yield(const struct ce_shares *others, const struct ce_share *own,
                         uint64_t memory)
{
    uint64_t held = own->resident;
    bool is_first = true;
    CE_EACH (other, others) {
        bool could_yield = other->state == CE_SHARE_RUNNING && other->can_yield;
        bool is_older = other->started != own->started ? other->started < own->started
                                                       : other->slot < own->slot;
        held += !could_yield || is_older ? other->resident : 0;
        is_first &= !(could_yield && is_older);
    }
    return own->can_yield && !is_first && held > memory;
}
