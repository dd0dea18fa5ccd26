//! The REST routes under `/api/v2` that take a world's key, or none.

use super::{
    Worlds,
    tools::{
        about, bulk, draught, feed, files, join, keeping, lenses, pages, proposals, search, world,
        write,
    },
};
use crate::gate::builtin::{Routed, Tool, routes};

/// Where a mistyped query parameter would give a wrong answer, and is refused. Others ignore it.
pub const STRICT: [&str; 4] = [
    pages::ListElements::NAME,
    search::Search::NAME,
    feed::Changes::NAME,
    draught::CharacterContext::NAME,
];

pub fn all() -> Vec<Routed<Worlds>> {
    routes! {
        GET    "/world"                      => world::GetWorld, OK;
        PATCH  "/world"                      => world::UpdateWorld, OK, "fields";
        GET    "/me"                         => about::GetMe, OK;
        PUT    "/me/character"               => about::PickCharacter, OK;
        GET    "/members"                    => about::ListMembers, OK;
        PUT    "/me/lenses"                  => lenses::ChooseLenses, OK;
        GET    "/world/{world_id}/lenses"    => lenses::ListLenses, OK;

        GET    "/{type}"                     => pages::ListElements, OK;
        GET    "/{type}/{id}"                => pages::GetElement, OK;
        GET    "/search"                     => search::Search, OK;
        GET    "/changes"                    => feed::Changes, OK;
        GET    "/character/{id}/context"     => draught::CharacterContext, OK;

        POST   "/{type}"                     => write::CreateElement, CREATED, "element";
        PUT    "/{type}/{id}"                => write::ReplaceElement, OK, "element";
        PATCH  "/{type}/{id}"                => write::UpdateElement, OK, "fields";
        DELETE "/{type}/{id}"                => write::DeleteElement, NO_CONTENT;
        POST   "/{type}/{id}/links/{field}"  => write::EditLinks, OK;
        POST   "/bulk"                       => bulk::BulkApply, OK;

        PUT    "/{type}/{id}/hidden"         => keeping::HideElement, NO_CONTENT;
        DELETE "/{type}/{id}/hidden"         => keeping::UnhideElement, NO_CONTENT;
        GET    "/world/hidden"               => keeping::ListHidden, OK;
        POST   "/{type}/{id}/adopt"          => keeping::AdoptElement, OK;

        POST   "/{type}/{id}/proposals"      => proposals::Propose, CREATED;
        GET    "/{type}/{id}/proposals"      => proposals::ListProposals, OK;
        DELETE "/{type}/{id}/proposals/{proposal_id}"
            => proposals::WithdrawProposal, NO_CONTENT;
        POST   "/{type}/{id}/proposals/{proposal_id}/accept"  => proposals::AcceptProposal, OK;
        POST   "/{type}/{id}/proposals/{proposal_id}/decline" => proposals::DeclineProposal, OK;
        POST   "/{type}/{id}/review"         => proposals::ReviewElement, OK;
        GET    "/world/proposals"            => proposals::ListQueue, OK;

        GET    "/{type}/{id}/files"          => files::ListFiles, OK;
        POST   "/{type}/{id}/files"          => files::GetFileUploadTicket, CREATED;
        DELETE "/{type}/{id}/files/{file_id}"                 => files::RemoveFile, NO_CONTENT;
        GET    "/{type}/{id}/files/{file_id}/download"        => files::GetDownloadLink, OK;
        GET    "/world/files"                => files::ListWorldFiles, OK;
        POST   "/media/ticket"               => files::GetImageUploadTicket, CREATED;
        POST   "/media/remove-ticket"        => files::GetImageRemovalTicket, OK;

        GET    "/links"                      => join::ListLinks, OK;
        POST   "/links"                      => join::CreateLink, CREATED, "link";
        DELETE "/links/{link_id}"            => join::RevokeLink, NO_CONTENT;
        POST   "/join/preview"               => join::PreviewJoin, OK;
        POST   "/join"                       => join::Join, CREATED;
    }
}
