//! The REST routes under `/api/v2`. Each is another way to call one operation.

use http::{Method, StatusCode};

use super::SERVICE as WORLDS;
use crate::identity::accounts::SERVICE as ACCOUNT;

/// The operation's arguments are the members of the body, and the parameters of the path.
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub service: &'static str,
    pub operation: &'static str,
    pub success: StatusCode,
}

macro_rules! routes {
    ($($method:ident $path:literal => $service:ident $operation:literal $success:ident,)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            service: $service,
            operation: $operation,
            success: StatusCode::$success,
        }),*]
    };
}

pub static ROUTES: &[Route] = routes! {
    GET    "/me"                                            => WORLDS  "get_me"           OK,
    GET    "/account"                                       => ACCOUNT "get_account"      OK,
    PUT    "/account/pin"                                   => ACCOUNT "set_pin"          NO_CONTENT,
    POST   "/account/unlock"                                => ACCOUNT "unlock"           OK,
    GET    "/account/worlds"                                => ACCOUNT "list_worlds"      OK,
    POST   "/account/worlds"                                => ACCOUNT "create_world"     CREATED,
    DELETE "/account/worlds/{world_id}"                     => ACCOUNT "remove_world"     NO_CONTENT,
    GET    "/account/worlds/{world_id}/keys"                => ACCOUNT "list_keys"        OK,
    POST   "/account/worlds/{world_id}/keys"                => ACCOUNT "create_key"       CREATED,
    DELETE "/account/worlds/{world_id}/keys/{key_id}"       => ACCOUNT "revoke_key"       NO_CONTENT,
    GET    "/account/worlds/{world_id}/seats"               => ACCOUNT "list_seats"       OK,
    POST   "/account/worlds/{world_id}/seats"               => ACCOUNT "create_seat"      CREATED,
    DELETE "/account/worlds/{world_id}/seats/{seat_id}"     => ACCOUNT "remove_seat"      NO_CONTENT,
    POST   "/account/worlds/{world_id}/seats/{seat_id}/key" => ACCOUNT "replace_seat_key" CREATED,
};
